/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The runner's output: one record a line, "kind key=value ...", with values
 * %XX-escaped. docs/result-files.md lists the kinds. For the main thread only.
 */
#ifndef RUNNER_HARNESS_RECORD_H
#define RUNNER_HARNESS_RECORD_H

#include "runner/guest/hist.h"
#include "runner/harness/util.h"

/* These open a record: add its fields, then call record_end(). */
void record_begin(const char *kind);
void record_begin_case(const char *scenario);
void record_begin_sample(const char *phase, uint64_t repeat);

void record_text(const char *key, const char *value);
void record_u64(const char *key, uint64_t value);
/* Leaves the field out if @value is not finite: unknown is never 0. */
void record_number(const char *key, double value);
/* p50_ns, p99_ns, p999_ns and max_ns; nothing if @hist is empty. */
void record_percentiles(const struct hist *hist, double ns_per_tick);
void record_end(void);

/* These print a whole record. A NULL @how, or an empty @hist, prints none. */
void record_source(const char *metric, const char *how);
void record_latency(const char *phase, const struct hist *hist,
		    double ns_per_tick);
void record_progress(uint64_t done, uint64_t total);

/* A failed check fails the run. Only then is the reason printed. */
bool record_check(const char *name, bool passed, const char *fmt, ...)
	PRINTF_LIKE(3, 4);
void record_skip(const char *name, const char *fmt, ...) PRINTF_LIKE(2, 3);

bool record_any_failed(void);
/* Something was skipped, and there was no other check and no sample. */
bool record_only_skipped(void);

#endif
