/* SPDX-License-Identifier: GPL-2.0-only */
/* A log-linear histogram that the guest fills and the runner reads. */
#ifndef RUNNER_GUEST_HIST_H
#define RUNNER_GUEST_HIST_H

#include <stdint.h>

/*
 * Split each power of two into HIST_STEPS equal buckets, so that a 2 us fault
 * and a 2 s stall are recorded with the same relative error.
 */
#define HIST_STEP_BITS 5
#define HIST_STEPS (1U << HIST_STEP_BITS)
#define HIST_VALUE_BITS 44
#define HIST_BUCKETS ((HIST_VALUE_BITS - HIST_STEP_BITS + 1) * HIST_STEPS)

struct hist {
	uint64_t count;
	uint64_t max;
	uint64_t buckets[HIST_BUCKETS];
};

static inline unsigned int hist_bucket(uint64_t value)
{
	unsigned int shift;

	if (value < HIST_STEPS)
		return value;
	if (value >> HIST_VALUE_BITS)
		return HIST_BUCKETS - 1;

	shift = 63 - __builtin_clzll(value) - HIST_STEP_BITS;
	return shift * HIST_STEPS + (unsigned int)(value >> shift);
}

static inline void hist_add(struct hist *hist, uint64_t value)
{
	hist->buckets[hist_bucket(value)]++;
	hist->count++;
	if (value > hist->max)
		hist->max = value;
}

#endif
