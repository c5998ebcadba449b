/* SPDX-License-Identifier: GPL-2.0-only */
/* The counters that tell why faults were repeated. */
#ifndef RUNNER_MEASURE_RETRIES_H
#define RUNNER_MEASURE_RETRIES_H

#include "runner/measure/counters.h"

/* A stock kernel lacks all but the first. */
#define RETRY_COUNTERS                                              \
	"stage2_faults", "stage2_retries", "stage2_retries_locked", \
		"stage2_retry_fallbacks", "stage2_retry_sleeps"

/* Just those, for counters_open(). */
extern const char *const retry_counter_names[];

/* Add faults, retries, retries_locked, fallbacks and sleeps to a sample. */
void record_retries(const struct counts *counts);

#endif
