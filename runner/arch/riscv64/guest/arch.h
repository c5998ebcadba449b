/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef RUNNER_ARCH_RISCV64_GUEST_ARCH_H
#define RUNNER_ARCH_RISCV64_GUEST_ARCH_H

#include <stdint.h>

#include "runner/guest/layout.h"

/* To a fence, reading a CSR is device input. */
static inline uint64_t guest_clock(void)
{
	uint64_t ticks;

	asm volatile("fence r, i; rdtime %0; fence i, r"
		     : "=r"(ticks)
		     :
		     : "memory");
	return ticks;
}

static inline void guest_doorbell(void)
{
	asm volatile("sd zero, 0(%0)"
		     :
		     : "r"((uint64_t)GUEST_DOORBELL)
		     : "memory");
}

#endif
