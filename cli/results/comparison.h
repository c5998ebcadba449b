/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_COMPARISON_H
#define UNSTALL_COMPARISON_H

#include "cli/results/figure.h"
#include "cli/results/result.h"

#define NR_SIDES 2

/* The same case in both results. One side may lack it. */
struct pair {
	json_t *cases[NR_SIDES], *hosts[NR_SIDES];
	/* The scenario, and the parameters that set it apart from its peers. */
	char *title;
	unsigned int occurrence; /* above 1 if a result repeats the case */
	bool comparable;
};

struct row {
	const struct pair *pair; /* NULL if a chosen row matches nothing */
	const char *phase, *metric;
	char *label; /* of a chosen row */
	struct figure figures[NR_SIDES];
};

struct comparison {
	char *names[NR_SIDES];
	json_t *results[NR_SIDES];

	struct pair *pairs;
	size_t nr_pairs;
	struct row *rows;
	size_t nr_rows;
	/* Scenario -> the parameters that all its cases share. */
	json_t *shared;
	/* Keyed by each reason why the two cannot be compared. */
	json_t *conflicts;
};

/* Given names and results, makes a row for every figure in either. */
void comparison_build(struct comparison *comparison);
void comparison_destroy(struct comparison *comparison);

/* Keeps the main metrics of the phases in which the guest is disturbed. */
void comparison_keep_main(struct comparison *comparison);

/*
 * Keeps the rows that @text chooses, in its order: "LABEL | key=value ..." on
 * each line. Changes @text. Reports a bad line, after @name.
 */
int comparison_keep_chosen(struct comparison *comparison, char *text,
			   const char *name);

/* Keeps the rows of the headline table, in its order. */
void comparison_keep_headline(struct comparison *comparison);

/* The case of either side, for its scenario and parameters. */
json_t *pair_case(const struct pair *pair);
json_t *pair_phase(const struct pair *pair, int side, const char *phase);
bool pair_is_emulated(const struct pair *pair);

#endif
