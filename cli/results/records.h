/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_RECORDS_H
#define UNSTALL_RECORDS_H

#include "cli/results/result.h"

/* Builds a result from the runner's records, one line at a time. */
struct records {
	const char *name; /* of the input, for messages */
	unsigned long line;
	json_t *result;
	json_t *run; /* open between "host" and "end" */
	json_t *test_case;
	json_t *sources; /* those given before the run's first case */
	double done, total; /* the last progress record */
};

void records_init(struct records *records, const char *name);
void records_destroy(struct records *records);

/* Changes @line. Reports a bad record and returns -EINVAL. */
int records_add(struct records *records, char *line);

/* Returns a new reference, or reports that the input was cut short. */
json_t *records_finish(struct records *records);

/* All of the above. Changes @text. */
json_t *records_parse(char *text, const char *name);

#endif
