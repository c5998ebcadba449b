/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The run's own memory cgroup, so that aging and reclaim touch no other
 * process. There is one at a time, and it goes when the run ends.
 */
#ifndef RUNNER_HOST_CGROUP_H
#define RUNNER_HOST_CGROUP_H

#include "runner/harness/util.h"

int cgroup_create(void);
/* For a program that insists on a name, and finds its own way in. */
int cgroup_create_named(const char *name);
/* Leaves the cgroup and kills any child still in it. Safe if there is none. */
void cgroup_destroy(void);
/* For revert.c. */
struct journal_entry;
int cgroup_revert(const struct journal_entry *entry);

/* As /proc/self/cgroup would show it. */
const char *cgroup_name(void);

/* Move the calling process in. Only pages touched from now on are charged. */
int cgroup_enter(void);
int cgroup_create_and_enter(void);

/* @file is one such as "memory.max". */
int cgroup_set(const char *file, uint64_t value);
int cgroup_get(const char *file, uint64_t *value);
/* Reclaim about so much of its memory now. Getting less is no error. */
int cgroup_reclaim(uint64_t bytes);
/*
 * The classic LRU goes by statistics that may be seconds old. In a new cgroup
 * it then sees no active page, and so deactivates none.
 */
void cgroup_refresh_stats(void);
/* A line of memory.stat, or NAN. */
double cgroup_stat(const char *key);

#endif
