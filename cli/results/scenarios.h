/* SPDX-License-Identifier: GPL-2.0-only */
/* What unstall knows about the runner's scenarios, as data. */
#ifndef UNSTALL_SCENARIOS_H
#define UNSTALL_SCENARIOS_H

#include <stdbool.h>

/*
 * A figure is named "PHASE.METRIC". In a conclusion it can also be the ratio of
 * two, "PHASE.METRIC/PHASE.METRIC". Every list ends with an empty element.
 */

/* A row of the default table. It is left out if its phase was not run. */
struct key_row {
	const char *figure;
	const char *label;
	bool optional; /* also left out if the phase has no such figure */
};

/*
 * A case gets the first conclusion that fits it: the phase was run, and the
 * figure's median is at least the limit. So the worst news comes first.
 *
 * In the text, {FIGURE} is that figure's median, and {FIGURE NOUN} adds the noun
 * in the singular or the plural.
 */
struct conclusion {
	const char *figure;
	double limit;
	const char *text;
	/* If set, only for cases in which the parameter has this value. */
	const char *parameter, *value;
};

struct benchmark {
	const char *scenario;
	const struct key_row *rows;
	const struct conclusion *conclusions;
	/* If set, a case without this parameter only shares the name. */
	const char *parameter;
};

/* What to call a phase or a metric. */
struct term {
	const char *name, *words;
};

/* The words for one value of a parameter. */
struct value_term {
	const char *parameter, *value, *words;
};

/* The words around a parameter that is a number. */
struct number_term {
	const char *parameter;
	enum {
		NUMBER_PLAIN,
		NUMBER_SIZE,
		NUMBER_COUNT /* @after is a noun, which may need a plural */
	} kind;
	const char *before, *after;
};

extern const struct benchmark benchmarks[];
extern const struct term phase_terms[], metric_terms[];
extern const struct value_term value_terms[];
extern const struct number_term number_terms[];

#endif
