/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Which pages an x86 guest wrote during a snapshot: those on which it took a
 * write fault, and those that differ from the snapshot. Neither set would do
 * alone. A write may change nothing, and stock KVM may grant write access on a
 * read fault. Dirty logging would add faults of its own.
 */
#ifndef WORKLOADS_DRIVER_WRITTEN_H
#define WORKLOADS_DRIVER_WRITTEN_H

#include "workloads/driver/qemu.h"

struct written {
	uint64_t write_faults;
	uint64_t pages_faulted, pages_changed, pages;

	uint64_t size;
	pid_t pid;
	int address_offset;
	bool *seen;
	struct trace *trace;
};

int written_start(struct written *written, struct qemu *qemu, uint64_t size);
int written_stop(struct written *written);
/* Both must be paused, and @restored must not have run yet. */
int written_compare(struct written *written, struct qemu *qemu,
		    struct qemu *restored);
/* Safe on one that is all zeroes. */
void written_destroy(struct written *written);

#endif
