/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_CAUSES_H
#define UNSTALL_CAUSES_H

#include "cli/watch/bpf/tables.h"

struct cause_info {
	const char *name;
	const char *meaning;
	const char *next_step;
};

extern const struct cause_info cause_info[NR_CAUSES];

/* NULL for "none", "unknown" and whatever else is no cause. */
const struct cause_info *cause_named(const char *name);

#endif
