/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_SCAN_H
#define UNSTALL_SCAN_H

#include "cli/wss/measurement.h"

/* A set of frames. Only the blocks that hold one take memory. */
struct frames {
	struct block {
		uint64_t *words;
	} *blocks;
	size_t nr_blocks;
};

/* A VM's pages, which are gone over before the window and again after it. */
struct scan {
	struct measurement *measurement;

	/* What follows is for the method to set. Either function may be NULL. */
	void *context;
	/*
	 * Gets, in *@bits, the folios among the 64 frames of @word, and leaves
	 * those that are idle. Returns 0 or -errno.
	 */
	int (*exchange)(struct scan *scan, uint64_t word, uint64_t *bits);
	/* Is told of each page that is left out because it is merged. */
	void (*leave_out)(struct scan *scan, uint64_t address);

	struct frames merged; /* in either pass */
};

/* Counts the measurement's pages afresh, or sets its @why. */
void scan_run(struct scan *scan);
void scan_destroy(struct scan *scan);

#endif
