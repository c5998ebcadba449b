/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_CHECK_CGROUP_H
#define UNSTALL_CHECK_CGROUP_H

#include "cli/util/util.h"

/* A group is named by its path below this, as "/a/b". The root is "". */
#define CGROUP_ROOT "/sys/fs/cgroup"

/*
 * The group in a task's "cgroup" file, or NULL if that cannot be read, or memory
 * is in a hierarchy of version 1, or the group is out of our sight.
 */
char *group_of_task(const char *path);

/* Cuts @group down to its parent. */
void group_ascend(char *group);

bool group_holds(const char *group, const char *member);

/*
 * These give NAN if the file cannot be read. A limit is INFINITY if it is "max", or
 * if the group lacks that controller.
 */
double group_limit(const char *group, const char *file);
/* The line "@key N" of a file, or with NULL, its only number. */
double group_number(const char *group, const char *file, const char *key);

struct quota {
	double cpus; /* as a limit */
	uint64_t quota_us, period_us;
};

struct quota group_quota(const char *group);

#endif
