// SPDX-License-Identifier: GPL-2.0-only
/* The local APIC's timer, which needs that APIC to be in the kernel. */
#include "runner/guest/guest.h"

#define MSR_APIC_BASE 0x1b
#define APIC_BASE_X2APIC 0xfee00d00 /* enabled, on the boot processor */
#define MSR_EOI 0x80b
#define MSR_SPURIOUS 0x80f
#define SPURIOUS_APIC_ON 0x1ff
#define MSR_LVT_TIMER 0x832
#define LVT_PERIODIC (1U << 17)
#define MSR_INITIAL_COUNT 0x838 /* in nanoseconds, under KVM */
#define MSR_DIVIDER 0x83e
#define DIVIDE_BY_1 0xb

#define VECTOR 32
#define CODE_SELECTOR 0x8ULL
#define INTERRUPT_GATE 0x8eULL

struct table_register {
	uint16_t limit;
	const void *base;
} __attribute__((packed));

/* Null, code and data, as the runner has loaded them. */
static const uint64_t gdt[] = { 0, 0x00af9b000000ffff, 0x00cf93000000ffff };
static uint64_t idt[VECTOR + 1][2];
static volatile uint64_t *volatile nr_ticks;

/* The attribute lets an interrupt handler call it. */
static __attribute__((no_caller_saved_registers)) void write_msr(uint32_t msr,
								 uint32_t value)
{
	asm volatile("wrmsr" : : "c"(msr), "a"(value), "d"(0) : "memory");
}

static __attribute__((interrupt)) void tick(void *frame)
{
	(void)frame;
	*nr_ticks = *nr_ticks + 1;
	write_msr(MSR_EOI, 0);
}

static void load_tables(void)
{
	struct table_register gdtr = { sizeof(gdt) - 1, gdt };
	struct table_register idtr = { sizeof(idt) - 1, idt };
	uint64_t handler = (uintptr_t)tick;

	idt[VECTOR][0] = (handler & 0xffff) | CODE_SELECTOR << 16 |
			 INTERRUPT_GATE << 40 | (handler >> 16) << 48;
	asm volatile("lgdt %0; lidt %1" : : "m"(gdtr), "m"(idtr) : "memory");
}

/* Load from gpa, and meanwhile count a tick each arg[0] ns as an access. */
void work_ticking_load(struct guest_ctl *ctl)
{
	nr_ticks = &ctl->result.accesses;
	load_tables();
	write_msr(MSR_APIC_BASE, APIC_BASE_X2APIC);
	write_msr(MSR_SPURIOUS, SPURIOUS_APIC_ON);
	write_msr(MSR_DIVIDER, DIVIDE_BY_1);
	write_msr(MSR_LVT_TIMER, LVT_PERIODIC | VECTOR);
	write_msr(MSR_INITIAL_COUNT, (uint32_t)ctl->cmd.arg[0]);

	asm volatile("sti" : : : "memory");
	ctl->result.value = *guest_ptr(ctl->cmd.gpa);
	asm volatile("cli" : : : "memory");

	write_msr(MSR_INITIAL_COUNT, 0);
}
