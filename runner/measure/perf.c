// SPDX-License-Identifier: GPL-2.0-only
#include "runner/measure/perf.h"

#include <errno.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runner/harness/host_wide.h"
#include "runner/host/knob.h"

static int open_event(struct perf_event_attr *attr, pid_t tid, int cpu)
{
	long fd;

	attr->size = sizeof(*attr);
	attr->inherit = !tid;
	fd = syscall(SYS_perf_event_open, attr, tid, cpu, -1,
		     PERF_FLAG_FD_CLOEXEC);
	if (fd < 0)
		return -errno;
	return (int)fd;
}

static int find_tracepoint(const char *event, uint64_t *id)
{
	static const char *const roots[] = { "/sys/kernel/tracing",
					     "/sys/kernel/debug/tracing" };
	char path[PATH_MAX];
	int err = -ENOENT;

	for (size_t i = 0; err && i < ARRAY_SIZE(roots); i++) {
		snprintf(path, sizeof(path), "%s/events/%s/id", roots[i],
			 event);
		err = knob_read_u64(path, id);
	}
	return err;
}

int perf_open_tracepoint(const char *event, const char *filter, pid_t tid,
			 int cpu)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_TRACEPOINT };
	uint64_t id;
	int fd, err = find_tracepoint(event, &id);

	if (err)
		return err;
	attr.config = id;
	fd = open_event(&attr, tid, cpu);
	if (fd < 0 || !filter || !ioctl(fd, PERF_EVENT_IOC_SET_FILTER, filter))
		return fd;
	err = -errno;
	close(fd);
	return err;
}

/*
 * The kernel reads a probe's name from our memory again whenever a new thread
 * inherits the event, and fails the clone() if it has gone.
 */
static const char *lasting_name(const char *function)
{
	static char *names[32];

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (!names[i])
			names[i] = strdup(function);
		if (!names[i] || !strcmp(names[i], function))
			return names[i];
	}
	return NULL;
}

int perf_open_kprobe(const char *function, pid_t tid, int cpu)
{
	struct perf_event_attr attr = {
		.kprobe_func = (uintptr_t)lasting_name(function),
	};
	uint64_t type;
	int err;

	if (!host_wide_allows(HOST_KPROBES))
		return -EPERM;
	err = knob_read_u64("/sys/bus/event_source/devices/kprobe/type", &type);
	if (err)
		return err;
	if (!attr.kprobe_func)
		return -ENOMEM;
	attr.type = type;
	return open_event(&attr, tid, cpu);
}

int perf_count_calls(const char *function)
{
	int fd = perf_open_kprobe(function, 0, -1);

	if (fd < 0)
		return fail_errno(-fd, "cannot probe %s()", function);
	return fd;
}

int perf_read_count(int fd, uint64_t *count)
{
	*count = 0;
	if (read(fd, count, sizeof(*count)) != sizeof(*count))
		return fail_errno(errno, "cannot read a probe's count");
	return 0;
}
