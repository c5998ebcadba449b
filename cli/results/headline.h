/* SPDX-License-Identifier: GPL-2.0-only */
/* The table of "unstall bench all". */
#ifndef UNSTALL_HEADLINE_H
#define UNSTALL_HEADLINE_H

#include "cli/results/result.h"

#define HEADLINE_SCENARIO "all"
/* The parameter that names the part of that scenario which a case is. */
#define HEADLINE_PART "part"

struct headline_row {
	const char *part, *phase, *metric;
	const char *label;
};

/* Ends with an empty element. */
extern const struct headline_row headline_rows[];

/* Whether @result is one run, of nothing but parts. */
bool headline_is_result(json_t *result);

/* That one run. */
json_t *headline_run(json_t *result);

/* The case that @row is taken from, or NULL if it was skipped. */
json_t *headline_find_case(json_t *result, const struct headline_row *row);

/* "Each guest: 64 MiB, 1 vCPU", of a headline result's first case. */
char *headline_describe_guest(json_t *result);

#endif
