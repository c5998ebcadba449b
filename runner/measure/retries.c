// SPDX-License-Identifier: GPL-2.0-only
#include "runner/measure/retries.h"

#include "runner/harness/record.h"

const char *const retry_counter_names[] = { RETRY_COUNTERS, NULL };

void record_retries(const struct counts *counts)
{
	record_number("faults", counts_get(counts, "stage2_faults"));
	record_number("retries", counts_get(counts, "stage2_retries"));
	record_number("retries_locked",
		      counts_get(counts, "stage2_retries_locked"));
	record_number("fallbacks",
		      counts_get(counts, "stage2_retry_fallbacks"));
	record_number("sleeps", counts_get(counts, "stage2_retry_sleeps"));
}
