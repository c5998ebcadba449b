// SPDX-License-Identifier: GPL-2.0-only
#include "workloads/driver/memcaslap.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "runner/harness/util.h"

#define MAX_LOG2 32

static double number_after(const char *text, const char *label)
{
	const char *found = strstr(text, label);

	return found ? strtod(found + strlen(label), NULL) : NAN;
}

/* Rows of "N: COUNT...". Bucket N ends at 2^N microseconds. */
static void parse_distribution(const char *text, struct hist *hist)
{
	uint64_t bits = 0;

	for (char *end; bits < MAX_LOG2; text = end) {
		uint64_t number = strtoull(text, &end, 10);

		if (end == text)
			break;
		if (*end == ':') {
			bits = number;
			end++;
			continue;
		}
		hist->buckets[hist_bucket(1000ULL << bits++)] += number;
		hist->count += number;
	}
}

int memcaslap_parse(const char *text, struct memcaslap_report *report)
{
	const char *gets = strstr(text, "Get Statistics (");
	const char *rows = gets ? strstr(gets, "Log2 Dist:") : NULL;

	if (!rows)
		return fail(EIO, "memcaslap printed no latencies");
	*report = (struct memcaslap_report){
		.gets = number_after(gets, "Get Statistics ("),
		.misses = number_after(gets, "get_misses:"),
		.wrong = number_after(gets, "verify_failed:") +
			 number_after(gets, "verify_misses:"),
		.mean_ns = 1000 * number_after(gets, "Avg:"),
		.latency.max = 1000 * fmax(number_after(gets, "Max:"), 0),
	};
	/* Its own rate counts the first sets, which its run time leaves out. */
	report->ops_per_s = report->gets / number_after(gets, "Run time:");
	parse_distribution(rows + strlen("Log2 Dist:"), &report->latency);
	if (isnan(report->misses + report->wrong + report->ops_per_s) ||
	    (double)report->latency.count != report->gets)
		return fail(EIO, "memcaslap's report is incomplete");
	return 0;
}
