// SPDX-License-Identifier: GPL-2.0-only
#include "runner/host/neighbours.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runner/host/knob.h"
#include "runner/host/ksm.h"
#include "runner/host/vm_name.h"

#define DEBUGFS_KVM "/sys/kernel/debug/kvm"

/* A VM may outlive its process for a moment. */
#define LINGER_TRIES 20
#define LINGER_US 50000

struct path {
	char text[64];
};

static struct path proc_path(pid_t pid, const char *file)
{
	struct path path;

	snprintf(path.text, sizeof(path.text), "/proc/%d/%s", pid, file);
	return path;
}

/* The number that starts the next name which has one, or 0 at the end. */
static pid_t next_pid(DIR *dir)
{
	const struct dirent *entry;

	while ((entry = readdir(dir))) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (pid > 0)
			return pid;
	}
	return 0;
}

enum kinship {
	OURS,
	STRANGER,
	GONE
};

static enum kinship kinship_of(pid_t tid)
{
	uint64_t pid;

	if (knob_read_field(proc_path(tid, "status").text, "Tgid", &pid))
		return GONE;
	while (pid && pid != (uint64_t)getpid()) {
		if (knob_read_field(proc_path((pid_t)pid, "status").text,
				    "PPid", &pid))
			return GONE;
	}
	return pid ? OURS : STRANGER;
}

static void add(struct neighbours *found, enum neighbour_kind kind, pid_t pid)
{
	if (found->nr < NEIGHBOURS_NAMED)
		found->first[found->nr] = (struct neighbour){ kind, pid };
	found->nr++;
}

static bool is_denial(int err)
{
	return err == -EACCES || err == -EPERM;
}

/* @test returns 1, 0 or -errno. Those that deny it go to @hidden, if not NULL. */
static void scan(int (*test)(pid_t pid), enum neighbour_kind kind,
		 struct neighbours *found, struct neighbours *hidden)
{
	DIR *proc = opendir("/proc");
	pid_t pid;

	if (!proc)
		return;
	while ((pid = next_pid(proc))) {
		int ret = test(pid);

		if (ret > 0 && kinship_of(pid) == STRANGER)
			add(found, kind, pid);
		else if (hidden && is_denial(ret))
			add(hidden, NEIGHBOUR_HIDDEN, pid);
	}
	closedir(proc);
}

static int holds_vm(pid_t pid)
{
	DIR *fds = opendir(proc_path(pid, "fd").text);
	int ret;

	if (!fds)
		return -errno;
	ret = fds_hold_vm(fds, NULL);
	closedir(fds);
	return ret;
}

/*
 * debugfs has a folder "TID-FD" for every VM, in whatever namespace. Returns
 * whether it could be read.
 */
static bool list_vms(struct neighbours *listed)
{
	DIR *dir = opendir(DEBUGFS_KVM);
	pid_t tid;

	listed->nr = 0;
	if (!dir)
		return false;
	while ((tid = next_pid(dir))) {
		if (kinship_of(tid) != OURS)
			add(listed, NEIGHBOUR_DISTANT_VM, tid);
	}
	closedir(dir);
	return true;
}

bool neighbours_find_new_vms(struct neighbours *found)
{
	struct neighbours listed;

	found->nr = 0;
	if (!list_vms(&listed) || listed.nr)
		scan(holds_vm, NEIGHBOUR_VM, found, NULL);
	return found->nr;
}

bool neighbours_find_vms(struct neighbours *found)
{
	struct neighbours listed, hidden = {};

	found->nr = 0;
	if (!list_vms(&listed)) {
		scan(holds_vm, NEIGHBOUR_VM, found, &hidden);
		if (!found->nr)
			*found = hidden;
		return found->nr;
	}
	if (listed.nr)
		scan(holds_vm, NEIGHBOUR_VM, found, NULL);
	if (found->nr)
		return true;

	for (int i = 0; listed.nr && i < LINGER_TRIES; i++) {
		usleep(LINGER_US);
		list_vms(&listed);
	}
	*found = listed;
	return found->nr;
}

static int has_mergeable_vma(pid_t pid)
{
	FILE *smaps = fopen(proc_path(pid, "smaps").text, "re");
	bool mergeable = false;
	char *line = NULL;
	size_t size = 0;

	if (!smaps)
		return -errno;
	while (!mergeable && getline(&line, &size, smaps) > 0)
		mergeable = !strncmp(line, "VmFlags:", strlen("VmFlags:")) &&
			    strstr(line, " mg ");
	free(line);
	fclose(smaps);
	return mergeable;
}

/* Linux 6.12 tells only in smaps, which walks all of the page tables. */
static int is_mergeable(pid_t pid)
{
	char text[512];

	knob_read(proc_path(pid, "ksm_stat").text, text, sizeof(text));
	if (!strstr(text, "ksm_mergeable: "))
		return has_mergeable_vma(pid);
	return strstr(text, "ksm_mergeable: yes") ||
	       strstr(text, "ksm_merge_any: yes");
}

bool neighbours_find_mergeable(struct neighbours *found)
{
	struct neighbours hidden = {};

	found->nr = 0;
	if (access(KSM_DIR, F_OK))
		return false;
	scan(is_mergeable, NEIGHBOUR_MERGEABLE, found, &hidden);
	if (!found->nr)
		*found = hidden;
	return found->nr;
}

static void report_one(const struct neighbour *neighbour, const char *prefix)
{
	pid_t pid = neighbour->pid;
	char name[VM_NAME_SIZE];

	knob_read(proc_path(pid, "comm").text, name, sizeof(name));
	switch (neighbour->kind) {
	case NEIGHBOUR_VM:
		vm_name_read(pid, name);
		notice("%s the VM '%s' (pid %d)", prefix, name, pid);
		break;
	case NEIGHBOUR_MERGEABLE:
		notice("%s the process '%s' (pid %d), whose memory is mergeable",
		       prefix, name, pid);
		break;
	case NEIGHBOUR_HIDDEN:
		notice("%s the process '%s' (pid %d), which cannot be examined",
		       prefix, name, pid);
		break;
	case NEIGHBOUR_DISTANT_VM:
		notice("%s the VM in " DEBUGFS_KVM
		       "/%d-*, whose process is not visible here",
		       prefix, pid);
		break;
	}
}

void neighbours_report(const struct neighbours *found, const char *prefix)
{
	for (unsigned int i = 0; i < found->nr && i < NEIGHBOURS_NAMED; i++)
		report_one(&found->first[i], prefix);
	if (found->nr > NEIGHBOURS_NAMED)
		notice("%s %u more", prefix, found->nr - NEIGHBOURS_NAMED);
}
