/* SPDX-License-Identifier: GPL-2.0-only */
/* Discards of one page each, which the kernel's hook keeps from ending. */
#ifndef RUNNER_SELFTESTS_HELD_DISCARDS_H
#define RUNNER_SELFTESTS_HELD_DISCARDS_H

#include "runner/harness/rig.h"

#define MAX_HELD_DISCARDS 64

struct held_discard {
	const struct memory *ram;
	uint64_t offset;
	pthread_t thread;
	int err;
};

/* Only one set may be in use at a time. */
struct held_discards {
	const struct rig *rig;
	unsigned int nr;
	struct held_discard all[MAX_HELD_DISCARDS];
};

/* Call before anything is held. */
int held_discards_init(struct held_discards *held, const struct rig *rig);
/* Returns once KVM has been told, and before the host has changed anything. */
int held_discards_add(struct held_discards *held, uint64_t offset);
/* Let them all run to their end. */
int held_discards_finish(struct held_discards *held);

#endif
