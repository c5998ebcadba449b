/* SPDX-License-Identifier: GPL-2.0-only */
/* For the benchmarks that the scenario "all" runs as its parts. */
#ifndef RUNNER_BENCH_HEADLINE_H
#define RUNNER_BENCH_HEADLINE_H

#include <stdbool.h>
#include <stdint.h>

/* Add the running part's name, if there is one, to the open case record. */
void headline_record_part(void);

/* Whether another repeat is wanted, and the running part has time for it. */
bool headline_may_repeat(uint64_t nr_done, uint64_t nr_wanted);

#endif
