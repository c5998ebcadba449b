/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_IDLE_H
#define UNSTALL_IDLE_H

#include "cli/host/ram.h"

/* How long a VMM may keep its mmap lock from us before we give up. */
#define IDLE_PATIENCE_NS (5 * NSEC_PER_SEC)

/* All in pages of the base size. */
struct working_set {
	uint64_t accessed;
	uint64_t measured; /* resident, and open to idle page tracking */
	uint64_t resident;
	uint64_t hugetlb; /* resident, but not measured */
	uint64_t in_large; /* measured, but with one bit for many pages */
	uint64_t largest; /* the most pages that shared one bit */

	uint64_t window_ns; /* longer than asked if marking took longer */
	uint64_t nr_aged; /* folios, in both passes: a notifier call each */
};

struct idle_request {
	pid_t pid;
	struct ram ram;
	uint64_t window_ns;
	uint64_t rate; /* folios a second, at most */
};

/* Returns why it cannot measure, or NULL. */
char *idle_measure(const struct idle_request *request, struct working_set *set);

#endif
