/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_RECORDS_H
#define UNSTALL_RECORDS_H

#include "cli/results/result.h"

/* Builds a result from the runner's records, one line at a time. */
struct records {
	/*
	 * Whether the runs are to become one. They must then be of one host,
	 * and one that was cut short is a failed check instead of bad input.
	 */
	bool merge;

	const char *name; /* of the input, for messages */
	unsigned long line;
	json_t *result;
	json_t *run; /* open between "host" and "end" */
	json_t *test_case;
	json_t *sources; /* those given before the run's first case */
	double done, total; /* the last progress record */

	json_t *first_host; /* the fields of the first host record */
	json_t *loose_checks; /* those outside any run, when merging */
};

void records_init(struct records *records, const char *name);
void records_destroy(struct records *records);

/* Changes @line. Reports a bad record and returns -EINVAL. */
int records_add(struct records *records, char *line);

/* Likewise for all of @text, which the file @name holds. */
int records_add_file(struct records *records, char *text, const char *name);

/* Returns a new reference, or reports that the input was cut short. */
json_t *records_finish(struct records *records);

#endif
