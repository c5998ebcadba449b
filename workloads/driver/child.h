/* SPDX-License-Identifier: GPL-2.0-only */
/* The programs of the kit, which lie beside this one. */
#ifndef WORKLOADS_DRIVER_CHILD_H
#define WORKLOADS_DRIVER_CHILD_H

#include <sys/types.h>

#include "runner/harness/util.h"

/* Only a hang takes this long. */
#define PATIENCE_MS (30 * 60 * 1000)

struct child {
	pid_t pid; /* 0 if there is none */
	int pidfd;
};

struct child_setup {
	int input, output, errors; /* its standard streams */
	int extra[4]; /* descriptors that it keeps, or 0 */
	bool in_cgroup; /* the run's own */
	bool no_thp;
};

/* It runs in the kit's folder, and dies with us. @line is split at blanks. */
int child_start(struct child *child, const char *line,
		const struct child_setup *setup);
/* Quiet. Its status as a shell gives it, or -EAGAIN if it is still running. */
int child_wait(struct child *child, int timeout_ms);
/* Safe if there is none. */
void child_kill(struct child *child);

/* Lines from a pipe. */
struct lines {
	int fd;
	size_t start, end;
	char buffer[32768];
};

/* Quiet. Returns -EAGAIN once now_ns() is past @deadline, and -EPIPE at the end. */
int lines_read(struct lines *lines, char **line, uint64_t deadline);

#endif
