// SPDX-License-Identifier: GPL-2.0-only
/* The figures are made up, in the layout of memcaslap's report. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>
/* The runner has a fail() of its own. */
#undef fail

#include "runner/harness/record.h"
#include "runner/measure/hist.h"
#include "workloads/driver/memcaslap.h"

#define LATENCIES                                         \
	"Get Statistics (1000 events)\n"                  \
	"   Max:     30000\n"                             \
	"   Avg:       900\n"                             \
	"   Log2 Dist:\n"                                 \
	"       8:        0        0      980        0\n" \
	"      12:       19        0        0        1\n" \
	"Total Statistics (1000 events)\n"
#define COUNTS "get_misses: 1\nverify_misses: 2\nverify_failed: 3\n"
#define SUMMARY "Run time: 4.0s Ops: 3000 TPS: 750 Net_rate: 1.0M/s\n"

static struct memcaslap_report report;

static void the_rate_is_of_gets_alone(void **state)
{
	(void)state;
	assert_int_equal(memcaslap_parse(LATENCIES COUNTS SUMMARY, &report), 0);
	assert_int_equal(report.ops_per_s, 250);
	assert_int_equal(report.misses, 1);
	assert_int_equal(report.wrong, 5);
}

static void a_percentile_is_the_end_of_its_bucket(void **state)
{
	(void)state;
	assert_int_equal(memcaslap_parse(LATENCIES COUNTS SUMMARY, &report), 0);
	assert_in_range(hist_percentile(&report.latency, 50), 1024000, 1057000);
	assert_in_range(hist_percentile(&report.latency, 99), 4096000, 4228000);
	assert_int_equal(hist_percentile(&report.latency, 100), 30000000);
}

static void buckets_past_the_maximum_are_recorded_as_one(void **state)
{
	FILE *real_stdout = stdout;
	char *text;
	size_t size;

	(void)state;
	assert_int_equal(memcaslap_parse(LATENCIES COUNTS SUMMARY, &report), 0);
	report.latency.max = 4000000;
	stdout = open_memstream(&text, &size);
	record_latency("gets", &report.latency, 1);
	fclose(stdout);
	stdout = real_stdout;
	assert_non_null(strstr(text, "=980 4000000.00=20\n"));
	free(text);
}

static void a_report_without_verification_is_refused(void **state)
{
	(void)state;
	assert_true(memcaslap_parse(LATENCIES SUMMARY, &report) < 0);
	assert_true(memcaslap_parse(LATENCIES COUNTS, &report) < 0);
	assert_true(memcaslap_parse("", &report) < 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_rate_is_of_gets_alone),
		cmocka_unit_test(a_percentile_is_the_end_of_its_bucket),
		cmocka_unit_test(buckets_past_the_maximum_are_recorded_as_one),
		cmocka_unit_test(a_report_without_verification_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
