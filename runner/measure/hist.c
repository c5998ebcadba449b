// SPDX-License-Identifier: GPL-2.0-only
#include "runner/measure/hist.h"

#include <math.h>

#define PER_MILLION 1000000

void hist_merge(struct hist *into, const struct hist *from)
{
	for (unsigned int i = 0; i < HIST_BUCKETS; i++)
		into->buckets[i] += from->buckets[i];
	into->count += from->count;
	if (from->max > into->max)
		into->max = from->max;
}

uint64_t hist_bucket_end(unsigned int bucket)
{
	uint64_t step = HIST_STEPS + bucket % HIST_STEPS;

	if (bucket < HIST_STEPS)
		return bucket;
	if (bucket == HIST_BUCKETS - 1)
		return UINT64_MAX;
	return ((step + 1) << (bucket / HIST_STEPS - 1)) - 1;
}

double hist_percentile(const struct hist *hist, double percent)
{
	/* In integers: 99.9% of 1000 must be rank 999, not just above it. */
	unsigned __int128 share = llround(percent * PER_MILLION / 100);
	uint64_t rank = (share * hist->count + PER_MILLION - 1) / PER_MILLION;
	uint64_t seen = 0;

	for (unsigned int i = 0; i < HIST_BUCKETS; i++) {
		seen += hist->buckets[i];
		if (seen && seen >= rank)
			return fmin((double)hist_bucket_end(i),
				    (double)hist->max);
	}
	return NAN;
}
