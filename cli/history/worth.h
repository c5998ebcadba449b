/* SPDX-License-Identifier: GPL-2.0-only */
/* Is the patched kernel worth it here? */
#ifndef UNSTALL_WORTH_H
#define UNSTALL_WORTH_H

#include "cli/history/journal.h"

#define RECORD_REMEDY "systemctl enable --now unstall-record"

/* In seconds of all vCPUs together. It starts out zeroed. */
struct worth {
	double lost, avoidable;
	/* The VM that was asked about, if it has no episode. It may not exist. */
	const char *absent_vm;
	size_t nr_unestimated; /* episodes that were timed all the same */
};

void worth_add(struct worth *worth, const struct episode *episode);

/* The "patched_kernel" of unstall(8), once all of @history has been added. */
json_t *worth_answer(const struct worth *worth, const struct history *history);
void worth_print(json_t *answer);

#endif
