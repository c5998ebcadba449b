// SPDX-License-Identifier: GPL-2.0-only
/* Turn MTE on for good, and give the 16 bytes at gpa the tag arg[0]. */
#include "runner/guest/guest.h"

#define MAIR_TAGGED 0xf0ULL
#define SCTLR_TAG_ACCESS (1ULL << 43)
#define TAG_SHIFT 56

void work_tag(struct guest_ctl *ctl)
{
	uint64_t sctlr;

	asm volatile("mrs %0, sctlr_el1" : "=r"(sctlr));
	asm volatile("msr mair_el1, %0; msr sctlr_el1, %1; isb\n"
		     "tlbi vmalle1; dsb nsh; isb"
		     :
		     : "r"(MAIR_TAGGED), "r"(sctlr | SCTLR_TAG_ACCESS)
		     : "memory");
	asm volatile(".arch armv8.5-a+memtag\n"
		     "stg %0, [%1]"
		     :
		     : "r"(ctl->cmd.arg[0] << TAG_SHIFT), "r"(ctl->cmd.gpa)
		     : "memory");
	guest_count(&ctl->result.accesses);
}
