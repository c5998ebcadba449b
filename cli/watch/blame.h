/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_BLAME_H
#define UNSTALL_BLAME_H

#include "cli/host/vms.h"
#include "cli/watch/tracer.h"

/* A VM under watch, and what has happened to it in this interval. */
struct watched {
	struct vm vm;
	struct counts counted; /* by the kernel, as the interval began */
	uint64_t counted_ns;
	struct ram ram;
	uint64_t ram_ns;
	struct peek maps;

	/* Set for the figures that come from tracepoints. */
	struct counts traced;
	/* Events that may have been this VM's or another's. */
	uint64_t doubtful;
	/* Why some figure cannot be had, or NULL. */
	char *obstacle;
};

/* Adds @event to the VM that it hit, if that can be told. */
void blame(struct watched *vms, size_t nr, const struct event *event);

#endif
