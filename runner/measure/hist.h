/* SPDX-License-Identifier: GPL-2.0-only */
/* Reading the histograms of runner/guest/hist.h. */
#ifndef RUNNER_MEASURE_HIST_H
#define RUNNER_MEASURE_HIST_H

#include "runner/guest/hist.h"

void hist_merge(struct hist *into, const struct hist *from);

/* The largest value that falls into @bucket. */
uint64_t hist_bucket_end(unsigned int bucket);

/*
 * The nearest-rank percentile, rounded up to the end of its bucket but never
 * past the maximum. NAN if the histogram is empty.
 */
double hist_percentile(const struct hist *hist, double percent);

#endif
