/* SPDX-License-Identifier: GPL-2.0-only */
/* What a workload may use. There is no C library and no floating point. */
#ifndef RUNNER_GUEST_GUEST_H
#define RUNNER_GUEST_GUEST_H

#include <stdbool.h>

#include "runner/guest/abi.h"

/*
 * arch/ARCH/guest/arch.h provides:
 *   uint64_t guest_clock(void)  ticks, ordered against the loads around it
 *   void guest_doorbell(void)   exit to the runner; a compiler barrier
 */
#include "arch.h"

#define WORKLOAD(name, function) void function(struct guest_ctl *ctl);
#include "runner/guest/workloads.h"
#undef WORKLOAD

/* Called by arch/ARCH/guest/entry.S, with a stack. */
_Noreturn void guest_main(struct guest_ctl *ctl);

static inline volatile uint64_t *guest_ptr(uint64_t gpa)
{
	return (volatile uint64_t *)gpa; /* NOLINT(performance-no-int-to-ptr) */
}

static inline bool guest_should_stop(const struct guest_ctl *ctl)
{
	return __atomic_load_n(&ctl->stop, __ATOMIC_RELAXED);
}

/* Bump a field of the result so that a watching runner sees it. */
static inline void guest_count(volatile uint64_t *field)
{
	*field = *field + 1;
}

static inline void guest_note_wrong(struct guest_ctl *ctl, uint64_t gpa,
				    uint64_t nr_bytes)
{
	if (!nr_bytes)
		return;
	if (!ctl->result.wrong_bytes)
		ctl->result.first_wrong_gpa = gpa;
	ctl->result.wrong_bytes += nr_bytes;
}

#endif
