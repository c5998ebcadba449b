/* SPDX-License-Identifier: GPL-2.0-only */
/* Which half of its RAM a guest keeps using. */
#ifndef RUNNER_GUEST_HOT_H
#define RUNNER_GUEST_HOT_H

#include <stdbool.h>

#include "runner/guest/page.h"

enum hot_layout {
	/* The first half. It is filled first, so age alone would evict it. */
	HOT_HALF,
	/* Without a period, so that an answer for the wrong page shows. */
	HOT_SCATTERED,
};

static inline bool page_is_hot(enum hot_layout layout, uint64_t id,
			       uint64_t nr_pages)
{
	return layout == HOT_HALF ? id < nr_pages / 2 : mix64(id) >> 63;
}

#endif
