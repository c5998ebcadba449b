/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef RUNNER_ARCH_X86_64_GUEST_ARCH_H
#define RUNNER_ARCH_X86_64_GUEST_ARCH_H

#include <stdint.h>

static inline uint64_t guest_clock(void)
{
	uint32_t low, high;

	asm volatile("lfence; rdtsc; lfence"
		     : "=a"(low), "=d"(high)
		     :
		     : "memory");
	return (uint64_t)high << 32 | low;
}

/* Port I/O, since an MMIO store would count as a second-stage fault. */
static inline void guest_doorbell(void)
{
	asm volatile("outb %%al, $0xf4" : : : "memory");
}

#endif
