/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_MEASUREMENT_H
#define UNSTALL_MEASUREMENT_H

#include "cli/host/ram.h"
#include "cli/util/util.h"

/* How long a VMM may keep its mmap lock from us before we give up. */
#define WSS_PATIENCE_NS (5 * NSEC_PER_SEC)

enum method {
	METHOD_NONE,
	METHOD_IDLE,
	METHOD_DAMON,
};

struct wss_request {
	uint64_t window_ns;
	uint64_t rate; /* folios a second, at most, over all VMs */
};

/* All in pages of the base size. */
struct page_counts {
	uint64_t accessed;
	uint64_t measured; /* resident, and open to the method */
	uint64_t resident;
	uint64_t hugetlb; /* resident, and measured by DAMON alone */
	uint64_t in_large; /* measured, but with one bit for many pages */
	uint64_t largest; /* the most pages that shared one bit */
};

/* One VM's working set. A method passes over those that have a @why. */
struct measurement {
	const struct vm *vm;
	struct ram ram;
	char *why; /* there is no answer, or NULL */

	enum method method;
	struct page_counts pages;
	uint64_t window_ns; /* longer than asked if marking took longer */
	uint64_t nr_aged; /* folios, in all passes: a notifier call each */
	uint64_t nr_samples; /* of an estimate */
	uint64_t error; /* of an estimate, in pages, at 95% confidence */
};

#endif
