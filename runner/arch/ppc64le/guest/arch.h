/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef RUNNER_ARCH_PPC64LE_GUEST_ARCH_H
#define RUNNER_ARCH_PPC64LE_GUEST_ARCH_H

#include "runner/arch/ppc64le/guest/machine.h"

static inline uint64_t guest_clock(void)
{
	uint64_t ticks;

	asm volatile("sync; isync; mftb %0; isync" : "=r"(ticks) : : "memory");
	return ticks;
}

static inline int64_t guest_hcall(uint64_t nr, uint64_t arg0, uint64_t arg1)
{
	register uint64_t r3 asm("r3") = nr;
	register uint64_t r4 asm("r4") = arg0;
	register uint64_t r5 asm("r5") = arg1;

	asm volatile("sc 1"
		     : "+r"(r3), "+r"(r4), "+r"(r5)
		     :
		     : "r0", "r6", "r7", "r8", "r9", "r10", "r11", "r12", "ctr",
		       "xer", "cr0", "cr1", "cr5", "cr6", "cr7", "memory");
	return (int64_t)r3;
}

static inline void guest_doorbell(void)
{
	guest_hcall(H_DOORBELL, 0, 0);
}

#endif
