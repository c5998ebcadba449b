/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * WORK_PROBE makes the accesses in the struct probe_list at gpa, in order: it
 * stores the values if flags is PROBE_WRITE, and loads them otherwise.
 * WORK_BUMP stores arg[0] + 1, arg[0] + 2, ... to the word at gpa until it is
 * told to stop, and leaves the last of them in result.value.
 */
#ifndef RUNNER_GUEST_LISTED_H
#define RUNNER_GUEST_LISTED_H

#include <stdint.h>

#define PROBE_WRITE 1U
#define MAX_PROBES 16

struct probe_list {
	uint64_t nr;
	uint64_t gpas[MAX_PROBES];
	uint64_t values[MAX_PROBES];
};

#endif
