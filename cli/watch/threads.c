// SPDX-License-Identifier: GPL-2.0-only
#include "cli/watch/threads.h"

#include <linux/kvm.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cli/host/files.h"
#include "cli/host/vms.h"
#include "cli/util/text.h"

#define STAT_GUEST_TIME_FIELD 43
#define VCPU_LINK "anon_inode:kvm-vcpu"

/* As QEMU, Firecracker and Cloud Hypervisor name them. */
static bool has_vcpu_name(const char *stat)
{
	const char *name = text_after(strchr(stat, '('), "(");
	uint64_t number;

	return text_after(text_number(text_after(name, "CPU "), 10, &number),
			  "/KVM") ||
	       text_number(text_after(name, "fc_vcpu "), 10, &number) ||
	       text_number(text_after(name, "vcpu"), 10, &number);
}

static bool is_vcpu(pid_t pid, const char *tid)
{
	AUTO_FREE char *stat = host_read("/proc/%d/task/%s/stat", pid, tid);
	uint64_t ticks = 0;

	if (!stat)
		return false;
	text_number(stat_field(stat, STAT_GUEST_TIME_FIELD), 10, &ticks);
	return ticks || has_vcpu_name(stat);
}

pid_t *threads_find_vcpus(pid_t pid, size_t *nr)
{
	DIR *tasks = host_opendir("/proc/%d/task", pid);
	struct dirent *entry;
	pid_t *tids = NULL;
	uint64_t tid;

	*nr = 0;
	if (!tasks)
		return NULL;
	while ((entry = readdir(tasks))) {
		if (!text_number(entry->d_name, 10, &tid) ||
		    !is_vcpu(pid, entry->d_name))
			continue;
		tids = xgrow(tids, *nr, sizeof(*tids));
		tids[(*nr)++] = tid;
	}
	closedir(tasks);
	return tids;
}

size_t threads_count_vcpus(pid_t pid)
{
	DIR *fds = host_opendir("/proc/%d/fd", pid);
	struct dirent *entry;
	size_t nr = 0;

	if (!fds)
		return 0;
	while ((entry = readdir(fds))) {
		char target[sizeof(VCPU_LINK)] = "";

		/* This cuts off the vCPU's number. */
		if (readlinkat(dirfd(fds), entry->d_name, target,
			       sizeof(target)) == sizeof(target) &&
		    !memcmp(target, VCPU_LINK ":", sizeof(target)))
			nr++;
	}
	closedir(fds);
	return nr;
}

bool thread_read_times(pid_t pid, pid_t tid, struct thread_times *times)
{
	AUTO_FREE char *text =
		host_read("/proc/%d/task/%d/schedstat", pid, tid);
	const char *rest = text_number(text, 10, &times->ran_ns);

	rest = text_number(text_after(rest, " "), 10, &times->waited_ns);
	return text_number(text_after(rest, " "), 10, &times->nr_turns);
}

static bool read_switches(const char *status, const char *key, uint64_t *nr)
{
	return text_number(text_after(strstr(status, key), key), 10, nr);
}

/*
 * A thread that has a CPU is in state R too, and under nohz_full its time may
 * stand still for a second. But it has begun one more turn than it has ended.
 */
bool thread_is_queued(pid_t pid, pid_t tid, const struct thread_times *times)
{
	AUTO_FREE char *status = host_read("/proc/%d/task/%d/status", pid, tid);
	uint64_t slept, preempted;

	return status && strstr(status, "\nState:\tR") &&
	       read_switches(status, "\nvoluntary_ctxt_switches:\t", &slept) &&
	       read_switches(status, "\nnonvoluntary_ctxt_switches:\t",
			     &preempted) &&
	       times->nr_turns <= slept + preempted;
}

uint64_t thread_started(pid_t pid, pid_t tid)
{
	AUTO_FREE char *stat = host_read("/proc/%d/task/%d/stat", pid, tid);
	uint64_t started = 0;

	text_number(stat_field(stat, STAT_STARTTIME_FIELD), 10, &started);
	return started;
}

bool thread_id_is_taken(pid_t tid)
{
	/* /proc lists only processes, but answers for every thread. */
	AUTO_FREE char *path = xasprintf("/proc/%d", tid);

	return host_has(path);
}

static bool is_kvm_run(const char *call)
{
	uint64_t number, fd, request;

	call = text_number(call, 10, &number);
	call = text_number(text_after(call, " 0x"), 16, &fd);
	call = text_number(text_after(call, " 0x"), 16, &request);
	return call && number == SYS_ioctl && (uint32_t)request == KVM_RUN;
}

enum whereabouts thread_whereabouts(pid_t pid, pid_t tid)
{
	AUTO_FREE char *call = host_read("/proc/%d/task/%d/syscall", pid, tid);
	AUTO_FREE char *wchan = NULL, *stat = NULL;
	const char *state;

	if (!call || text_equal(call, "running"))
		return THREAD_ANYWHERE;

	wchan = host_read("/proc/%d/task/%d/wchan", pid, tid) ?: xstrdup("");
	stat = host_read("/proc/%d/task/%d/stat", pid, tid);
	state = stat_field(stat, STAT_STATE_FIELD);

	/* SIGSTOP and the freezers may hold a thread before it leaves the call. */
	if (text_after(state, "T") || strstr(wchan, "freezer") ||
	    strstr(wchan, "refrigerator") || text_equal(wchan, "get_signal"))
		return THREAD_IN_VMM;
	if (text_equal(wchan, "handle_userfault"))
		return THREAD_IN_USERFAULT;
	if (text_after(state, "D"))
		return THREAD_BLOCKED;
	/* Only now, since emulating a device can stall on guest memory too. */
	if (!is_kvm_run(call))
		return THREAD_IN_VMM;
	return text_after(state, "S") ? THREAD_IDLE : THREAD_ANYWHERE;
}
