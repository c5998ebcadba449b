/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_BENCHMARK_H
#define UNSTALL_BENCHMARK_H

#include "cli/results/figure.h"
#include "cli/results/scenarios.h"

/* A "PHASE.METRIC" of scenarios.c, looked up in one case. */
struct named_figure {
	char phase[64], metric[64];
	bool phase_was_run;
	struct figure figure;
};

/* NULL for a selftest, or a scenario that this program does not know. */
const struct benchmark *benchmark_of(json_t *test_case);

/* @name may go on, after a character that no metric has. */
struct named_figure benchmark_figure(json_t *test_case, const char *name);

/*
 * What @cases, which are of one benchmark and one host, mean for that host: a
 * sentence with no capital or full stop. NULL if none of them has any figure.
 */
char *benchmark_conclude(json_t *cases, bool emulated);

#endif
