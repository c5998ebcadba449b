// SPDX-License-Identifier: GPL-2.0-only
/*
 * Become a hypervisor, for good. A nested guest serves the later commands, and
 * sees RAM at NESTED_RAM.
 */
#include "runner/guest/guest.h"

#define H_SET_PARTITION_TABLE 0xf800
#define H_ENTER_NESTED 0xf804

/* What H_ENTER_NESTED returns: a status, or the interrupt that ended the run. */
#define H_INTERRUPT (-69)
#define TRAP_HYPERCALL 0xc00
#define TRAP_DATA_STORAGE 0xe00
#define TRAP_EMULATION 0xe40

#define NESTED_LPID 1UL
#define STACK_WORDS 512
#define MIN_FRAME_WORDS 4
#define LONG_TICKS INT32_MAX

/* Version 1 of Linux's struct hv_guest_state. */
struct hv_state {
	uint64_t version;
	uint32_t lpid;
	uint32_t vcpu_token;
	uint64_t controls[9];
	uint64_t hdec_expiry;
	uint64_t others[17];
};

/* Linux's struct pt_regs, with room to grow. */
struct regs {
	uint64_t gpr[32];
	uint64_t nip;
	uint64_t msr;
	uint64_t others[30];
};

/* One vCPU of a VM can nest. */
static struct hv_state state = { .version = 1, .lpid = NESTED_LPID };
static struct regs regs = { .msr = GUEST_MSR };
static _Alignas(16) uint64_t stack[STACK_WORDS];

static void set_up_partition(void)
{
	volatile uint64_t *entry = guest_ptr(PARTITION_TABLE) + 2 * NESTED_LPID;

	tree_map(guest_ptr(NESTED_TREE), NESTED_TREE, 0, 0);
	tree_map(guest_ptr(NESTED_TREE), NESTED_TREE, NESTED_RAM, GUEST_RAM);
	set_entry(&entry[0], TABLE_IS_RADIX | tree_descriptor(NESTED_TREE));
	set_entry(&entry[1], TABLE_IS_RADIX | PROCESS_TABLE);
	if (guest_hcall(H_SET_PARTITION_TABLE, PARTITION_TABLE, 0))
		__builtin_trap();
}

static void run_to_doorbell(void)
{
	int64_t trap;

	do {
		/* KVM enters no nested guest while our decrementer is due. */
		asm volatile("mtdec %0" : : "r"(LONG_TICKS));
		state.hdec_expiry = guest_clock() + LONG_TICKS;
		trap = guest_hcall(H_ENTER_NESTED, (uintptr_t)&state,
				   (uintptr_t)&regs);
		if ((trap < 0 && trap != H_INTERRUPT) ||
		    (trap >= TRAP_DATA_STORAGE && trap <= TRAP_EMULATION))
			__builtin_trap();
	} while (trap != TRAP_HYPERCALL);
}

void work_nest(struct guest_ctl *ctl)
{
	set_up_partition();
	regs.gpr[1] = (uintptr_t)&stack[STACK_WORDS - MIN_FRAME_WORDS];
	regs.gpr[3] = (uintptr_t)ctl;
	/* A function finds its globals from its own address in r12. */
	regs.gpr[12] = regs.nip = (uintptr_t)guest_main;

	ctl->done = 1;
	for (;;) {
		guest_doorbell();
		run_to_doorbell();
	}
}
