// SPDX-License-Identifier: GPL-2.0-only
/* The histogram, held against a sorted array. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "runner/guest/page.h"
#include "runner/measure/hist.h"

#define NR_VALUES 10007
#define NR_SEEDS 20

static int compare_values(const void *a, const void *b)
{
	uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;

	return (x > y) - (x < y);
}

/* Spread evenly over the magnitudes that the histogram resolves. */
static uint64_t random_value(uint64_t seed, uint64_t index)
{
	uint64_t bits = mix64(mix64(seed) + index);

	return bits >> (64 - HIST_VALUE_BITS) >> (bits % HIST_VALUE_BITS);
}

static void percentiles_are_within_one_step_of_a_sorted_array(void **state)
{
	static uint64_t values[NR_VALUES];

	(void)state;
	for (uint64_t seed = 0; seed < NR_SEEDS; seed++) {
		struct hist hist = {};

		for (size_t i = 0; i < NR_VALUES; i++) {
			values[i] = random_value(seed, i);
			hist_add(&hist, values[i]);
		}
		qsort(values, NR_VALUES, sizeof(values[0]), compare_values);

		for (size_t permille = 1; permille <= 1000; permille++) {
			uint64_t exact =
				values[(NR_VALUES * permille + 999) / 1000 - 1];

			assert_in_range(hist_percentile(&hist, permille / 10.0),
					exact, exact + exact / HIST_STEPS);
		}
	}
}

static void one_stall_sets_the_max_but_not_p999(void **state)
{
	struct hist hist = {};

	(void)state;
	for (int i = 0; i < 999; i++)
		hist_add(&hist, 20);
	hist_add(&hist, 2000000001);
	assert_int_equal(hist_percentile(&hist, 99.9), 20);
	assert_int_equal(hist_percentile(&hist, 100), 2000000001);
}

static void an_empty_histogram_is_unknown_and_not_zero(void **state)
{
	struct hist hist = {};

	(void)state;
	assert_true(isnan(hist_percentile(&hist, 50)));
	assert_true(isnan(hist_percentile(&hist, 100)));
}

static void values_past_the_last_bucket_keep_their_max(void **state)
{
	struct hist hist = {};

	(void)state;
	assert_int_equal(hist_bucket(UINT64_MAX), HIST_BUCKETS - 1);
	assert_int_equal(hist_bucket((1ULL << HIST_VALUE_BITS) - 1),
			 HIST_BUCKETS - 1);
	hist_add(&hist, 1ULL << 50);
	assert_int_equal(hist_percentile(&hist, 100), 1ULL << 50);
}

static void merging_equals_adding_to_one(void **state)
{
	struct hist halves[2] = {}, whole = {};

	(void)state;
	for (size_t i = 0; i < NR_VALUES; i++) {
		hist_add(&halves[i % 2], random_value(1, i));
		hist_add(&whole, random_value(1, i));
	}
	hist_merge(&halves[0], &halves[1]);
	assert_memory_equal(&halves[0], &whole, sizeof(whole));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			percentiles_are_within_one_step_of_a_sorted_array),
		cmocka_unit_test(one_stall_sets_the_max_but_not_p999),
		cmocka_unit_test(an_empty_histogram_is_unknown_and_not_zero),
		cmocka_unit_test(values_past_the_last_bucket_keep_their_max),
		cmocka_unit_test(merging_equals_adding_to_one),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
