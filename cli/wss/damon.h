/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_DAMON_H
#define UNSTALL_DAMON_H

#include "cli/util/util.h"

#define DAMON_DIR "/sys/kernel/mm/damon/admin/kdamonds"
#define DAMON_COUNT DAMON_DIR "/nr_kdamonds"
#define DAMON_KDAMOND DAMON_DIR "/0"
#define DAMON_REMEDY "echo off > " DAMON_KDAMOND "/state; echo 0 > " DAMON_COUNT

/*
 * Returns what keeps us from using DAMON, or NULL. It may then set *@remedy to
 * what the operator can do. It changes nothing, and takes none of DAMON's locks.
 */
char *damon_obstacle(char **remedy);

/* Whether a run that was killed outright has left its kdamond behind. */
bool damon_is_abandoned(void);

/*
 * Keeps other runs of wss out while the descriptor that it returns is open in any
 * process. Returns -EBUSY if one is in.
 */
int damon_lock(void);

/*
 * With the lock held: makes a kdamond with one context, and returns a descriptor
 * of its directory. Returns -EBUSY if anyone else has a kdamond, even a stopped one.
 */
int damon_claim(void);

/* With the lock held: stops and removes the kdamond, if there is one of ours. */
int damon_release(void);

/* Writes to the file @name below @dir. Returns 0 or -errno. */
int damon_write(int dir, const char *name, const char *text);

#endif
