/* SPDX-License-Identifier: GPL-2.0-only */
/* Following tracepoints on every CPU, with perf_event_open(). */
#ifndef WORKLOADS_DRIVER_TRACE_H
#define WORKLOADS_DRIVER_TRACE_H

#include <sys/types.h>

#include "runner/harness/util.h"

#define TRACE_MAX_EVENTS 2

enum {
	TRACE_SWITCH_IN = TRACE_MAX_EVENTS,
	TRACE_SWITCH_OUT
};

struct trace_hit {
	int event; /* an index into the events, or a switch */
	pid_t pid, tid;
	uint64_t ns;
	const char *fields; /* of a tracepoint */
};

struct trace_config {
	const char *events[TRACE_MAX_EVENTS]; /* "system/event" */
	const char *filter;
	bool switches;
	/* Called in another thread, and in order only within a CPU. */
	void (*handle)(const struct trace_hit *hit, void *arg);
	void *arg;
};

struct trace;

int trace_start(struct trace **tracep, const struct trace_config *config);
/* Takes NULL. Fails if any hit was lost. */
int trace_stop(struct trace *trace);

/* Where a field of a tracepoint is, or a negative errno. */
int trace_field_offset(const char *event, const char *field);

#endif
