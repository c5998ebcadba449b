/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef RUNNER_ARCH_ARM64_GUEST_ARCH_H
#define RUNNER_ARCH_ARM64_GUEST_ARCH_H

#include <stdint.h>

#include "runner/guest/layout.h"

static inline uint64_t guest_clock(void)
{
	uint64_t ticks;

	asm volatile("dsb ld; isb; mrs %0, cntvct_el0; isb"
		     : "=r"(ticks)
		     :
		     : "memory");
	return ticks;
}

/* In assembly, because KVM cannot decode a store with writeback. */
static inline void guest_doorbell(void)
{
	asm volatile("str xzr, [%0]"
		     :
		     : "r"((uint64_t)GUEST_DOORBELL)
		     : "memory");
}

#endif
