/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Changes that reach beyond the run's own processes. A run claims them before
 * it starts, and can make no others.
 */
#ifndef RUNNER_HARNESS_HOST_WIDE_H
#define RUNNER_HARNESS_HOST_WIDE_H

#include "runner/harness/util.h"

enum host_change {
	HOST_KSM = 1 << 0,
	HOST_NUMA = 1 << 1,
	HOST_THP = 1 << 2,
	HOST_HUGETLB = 1 << 3,
	HOST_COMPACTION = 1 << 4,
	HOST_MGLRU = 1 << 5,
	HOST_SWAP = 1 << 6,
	HOST_SWITCHES = 1 << 7,
	/* A kprobe slows its function down for every task that calls it. */
	HOST_KPROBES = 1 << 8,
};

struct host_wide_text {
	char text[512];
};

/* "KSM, NUMA balancing" */
struct host_wide_text host_wide_names(unsigned int changes);
/* The same, each with the place of its setting. */
struct host_wide_text host_wide_settings(unsigned int changes);

/* For admission_request() alone. */
void host_wide_allow(unsigned int changes);

bool host_wide_allows(unsigned int changes);
/* Fails unless @path is the run's own, or among what it has claimed. */
int host_wide_check_path(const char *path);

#endif
