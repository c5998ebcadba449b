/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_KDAMOND_H
#define UNSTALL_KDAMOND_H

#include "cli/host/vms.h"
#include "cli/util/util.h"

/* The kernel's work grows with the square of this, and it does not yield. */
#define KDAMOND_MAX_TARGETS 64

/*
 * A kdamond's timer can be an eighth late, and we cannot be interrupted while we
 * wait for its answer. Beyond this, the kernel could take us for a hung task.
 */
#define KDAMOND_MAX_MINUTES 15

/* A page is aged and tested in the window, and in the next, which we cut short. */
#define KDAMOND_CALLS_PER_PAGE 4

struct kdamond_target {
	const struct vm *vm;
	uint64_t *pages; /* addresses, in order, none of them 0 */
	size_t nr_pages;
};

/* A run's results, and how far it has come. Another process can read them. */
struct kdamond_report {
	_Atomic size_t nr_pages_set;
	_Atomic uint64_t end_ns; /* of the window; 0 until that begins */
	/* By target, the pages that were accessed; -1 if there is no answer. */
	int64_t nr_used[KDAMOND_MAX_TARGETS];
	char failed[128]; /* the file that gave an error */
};

/*
 * Sets up the kdamond that damon_claim() gave, and has it watch the pages for one
 * window. All signals must be blocked; one that asks us to end gives -EINTR.
 */
int kdamond_run(int kdamond, const struct kdamond_target *targets, size_t nr,
		uint64_t window_ns, struct kdamond_report *report);

#endif
