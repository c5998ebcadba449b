/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_WORKER_H
#define UNSTALL_WORKER_H

#include "cli/wss/kdamond.h"

/*
 * Takes DAMON, does as kdamond_run(), and gives DAMON back however we end. Fills in
 * @nr_used as in struct kdamond_report, or returns why it could not.
 */
char *worker_watch(const struct kdamond_target *targets, size_t nr,
		   uint64_t window_ns, int64_t *nr_used);

#endif
