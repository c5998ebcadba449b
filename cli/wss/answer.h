/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_ANSWER_H
#define UNSTALL_ANSWER_H

#include "cli/util/json.h"
#include "cli/wss/measurement.h"

/* What holds for every VM of a run. */
struct circumstances {
	uint64_t rate;
	bool guessed; /* where the RAM is */
	bool lower_bound;
	char *remedy; /* for a host that has no method, or NULL */
};

json_t *answer_create(const struct measurement *measurement,
		      const struct circumstances *circumstances);

/* One VM in full. It must have a working set. */
void answer_print(json_t *answer, const struct circumstances *circumstances);

/* An array of answers, with a row for each. */
void answer_print_table(json_t *answers,
			const struct circumstances *circumstances);

#endif
