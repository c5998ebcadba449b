// SPDX-License-Identifier: GPL-2.0-only
#include "runner/harness/record.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "runner/harness/watchdog.h"
#include "runner/measure/hist.h"

static bool any_failed, any_skipped, any_result;

void record_begin(const char *kind)
{
	fputs(kind, stdout);
}

void record_begin_case(const char *scenario)
{
	record_begin("case");
	record_text("scenario", scenario);
}

void record_begin_sample(const char *phase, uint64_t repeat)
{
	any_result = true;
	record_begin("sample");
	record_text("phase", phase);
	record_u64("repeat", repeat);
}

void record_text(const char *key, const char *value)
{
	printf(" %s=", key);
	for (const unsigned char *c = (const void *)value; *c; c++) {
		if (*c <= ' ' || *c > '~' || *c == '%' || *c == '=')
			printf("%%%02X", *c);
		else
			putchar(*c);
	}
}

void record_u64(const char *key, uint64_t value)
{
	printf(" %s=%" PRIu64, key, value);
}

void record_number(const char *key, double value)
{
	if (!isfinite(value))
		return;
	if (fabs(value) >= 1e5)
		printf(" %s=%.0f", key, value);
	else
		printf(" %s=%.6g", key, value);
}

static void record_percentile(const char *key, const struct hist *hist,
			      double percent, double ns_per_tick)
{
	record_number(key, round(hist_percentile(hist, percent) * ns_per_tick));
}

void record_percentiles(const struct hist *hist, double ns_per_tick)
{
	record_percentile("p50_ns", hist, 50, ns_per_tick);
	record_percentile("p99_ns", hist, 99, ns_per_tick);
	record_percentile("p999_ns", hist, 99.9, ns_per_tick);
	record_percentile("max_ns", hist, 100, ns_per_tick);
}

void record_end(void)
{
	putchar('\n');
	fflush(stdout);
	watchdog_feed();
}

void record_source(const char *metric, const char *how)
{
	if (!how)
		return;
	record_begin("source");
	record_text("metric", metric);
	record_text("how", how);
	record_end();
}

/* Percentiles of several runs cannot be merged, but their histograms can. */
static void record_histogram(const char *phase, const struct hist *hist,
			     double ns_per_tick)
{
	uint64_t nr_left = hist->count;
	char key[32];

	/* The guest's clock may have no known rate. */
	if (!isfinite(ns_per_tick))
		return;
	record_begin("histogram");
	record_text("phase", phase);
	for (unsigned int i = 0; nr_left && i < HIST_BUCKETS; i++) {
		uint64_t end = hist_bucket_end(i), count = hist->buckets[i];

		/* Samples that were rounded up may lie past the maximum. */
		if (end >= hist->max) {
			end = hist->max;
			count = nr_left;
		}
		if (!count)
			continue;
		snprintf(key, sizeof(key), "%.2f", (double)end * ns_per_tick);
		record_u64(key, count);
		nr_left -= count;
	}
	record_end();
}

void record_latency(const char *phase, const struct hist *hist,
		    double ns_per_tick)
{
	static const double curve[] = { 10, 25,	  50,	75,    90,    95, 98,
					99, 99.5, 99.9, 99.95, 99.99, 100 };
	char key[16];

	if (!hist->count)
		return;
	record_begin("latency");
	record_text("phase", phase);
	for (size_t i = 0; i < ARRAY_SIZE(curve); i++) {
		snprintf(key, sizeof(key), "%g", curve[i]);
		record_percentile(key, hist, curve[i], ns_per_tick);
	}
	record_end();
	record_histogram(phase, hist, ns_per_tick);
}

void record_progress(uint64_t done, uint64_t total)
{
	record_begin("progress");
	record_u64("done", done);
	record_u64("total", total);
	record_end();
}

static void record_verdict(const char *name, const char *result,
			   const char *reason)
{
	record_begin("check");
	record_text("name", name);
	record_text("result", result);
	record_text("reason", reason);
	record_end();
}

bool record_check(const char *name, bool passed, const char *fmt, ...)
{
	char reason[512] = "";
	va_list args;

	any_result = true;
	if (!passed) {
		any_failed = true;
		va_start(args, fmt);
		vsnprintf(reason, sizeof(reason), fmt, args);
		va_end(args);
	}
	record_verdict(name, passed ? "pass" : "fail", reason);
	return passed;
}

void record_skip(const char *name, const char *fmt, ...)
{
	char reason[512];
	va_list args;

	any_skipped = true;
	va_start(args, fmt);
	vsnprintf(reason, sizeof(reason), fmt, args);
	va_end(args);
	record_verdict(name, "skip", reason);
}

bool record_any_failed(void)
{
	return any_failed;
}

bool record_only_skipped(void)
{
	return any_skipped && !any_result;
}
