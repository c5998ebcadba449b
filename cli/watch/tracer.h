/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_TRACER_H
#define UNSTALL_TRACER_H

#include "cli/host/ram.h"
#include "cli/watch/stacks.h"

enum event_kind {
	EVENT_INVALIDATION,
	EVENT_AGING,
	EVENT_LOCK_WAIT,
	EVENT_FAULT,
	NR_EVENT_KINDS
};

struct event {
	enum event_kind kind;
	pid_t pid; /* the process that was running */
	/* For a lock wait, that of the same thread's last notifier call. */
	struct range range;
	enum cause cause; /* likewise */
};

struct tracer;

struct tracer *tracer_create(void (*deliver)(const struct event *event,
					     void *data),
			     void *data);
void tracer_destroy(struct tracer *tracer);

/* Starts on first use. Returns why it cannot, which the tracer owns, or NULL. */
const char *tracer_enable(struct tracer *tracer, enum event_kind kind);

/* Stops every source that tracer_enable() has not named since the last call. */
void tracer_stop_unused(struct tracer *tracer);

bool tracer_has_stacks(const struct tracer *tracer);

/*
 * Delivers events until @deadline_ns, a signal, or input on @fd, which may be
 * -1. Returns whether the deadline has passed.
 */
bool tracer_wait(struct tracer *tracer, uint64_t deadline_ns, int fd);

/* Delivers what is left. Returns how many were lost since the last flush. */
uint64_t tracer_flush(struct tracer *tracer);

#endif
