/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Counting what KVM does for a VM, on any kernel.
 *
 * A counter is asked for by name. It is the binary statistic of that name if
 * the VM or its vCPUs have one, and otherwise the first counter_source of that
 * name that works. Failing both it is unknown and reads as NAN, which survives
 * arithmetic and which record_number() leaves out.
 */
#ifndef RUNNER_MEASURE_COUNTERS_H
#define RUNNER_MEASURE_COUNTERS_H

#include "runner/vmm/vm.h"

#define COUNTERS_MAX 32

enum source_kind {
	SOURCE_STAT,
	SOURCE_TRACEPOINT,
	SOURCE_KPROBE
};

/* Whose tracepoint and kprobe hits count. */
enum source_scope {
	SCOPE_VCPUS, /* the VM's vCPU threads */
	SCOPE_CALLER, /* the opening thread, and threads it creates later */
	SCOPE_PROCESS, /* both of those */
	SCOPE_SYSTEM, /* every task, so kswapd and other VMs too */
};

struct counter_source {
	const char *name;
	enum source_kind kind;
	/* Statistics, "system/event" or functions; several are summed. */
	const char *events;
	const char *filter; /* for a tracepoint; optional */
	enum source_scope scope;
	/* If not 0, the count is only inferred: this many for each hit. */
	unsigned int inferred;
	/* A function without which the kernel has no such source; optional. */
	const char *needs;
};

struct counters;

struct counts {
	const struct counters *counters;
	double values[COUNTERS_MAX];
};

/* @names ends with NULL, and must outlive the counters. */
int counters_open(struct counters **countersp, struct vm *vm,
		  const char *const *names);
/* Takes NULL. The counters keep the VM alive until they are closed. */
void counters_close(struct counters *counters);

/* For record_source(): "counter", "tracepoint", ..., or NULL if unknown. */
const char *counters_how(const struct counters *counters, const char *name);

void counters_read(const struct counters *counters, struct counts *now);
/* Turn a reading into the change since it was taken. */
void counts_since(struct counts *counts);
double counts_get(const struct counts *counts, const char *name);

enum tracing {
	TRACING_AUTO,
	TRACING_ALWAYS, /* to check one source against another */
	TRACING_NEVER, /* probes take time, which a timing may not afford */
};

void counters_set_tracing(enum tracing when);

#endif
