/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef GUEST_PPC64LE_ARCH_H
#define GUEST_PPC64LE_ARCH_H

#include <stdint.h>

/* From the range left to platforms, which KVM hands to its monitor. */
#define H_DOORBELL 0xf100

static inline uint64_t guest_clock(void)
{
	uint64_t ticks;

	asm volatile("sync; isync; mftb %0; isync" : "=r"(ticks) : : "memory");
	return ticks;
}

static inline void guest_doorbell(void)
{
	register uint64_t nr asm("r3") = H_DOORBELL;

	asm volatile("sc 1"
		     : "+r"(nr)
		     :
		     : "r0", "r4", "r5", "r6", "r7", "r8", "r9", "r10", "r11",
		       "r12", "ctr", "xer", "cr0", "cr1", "cr5", "cr6", "cr7",
		       "memory");
}

#endif
