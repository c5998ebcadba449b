// SPDX-License-Identifier: GPL-2.0-only
/*
 * Become a hypervisor, and go on as its nested guest for good. The hypervisor
 * intercepts nothing, so the doorbell still reaches the runner, and it traps if
 * it ever runs again.
 *
 * The nested guest's physical addresses lie GUEST_LIMIT above ours. A host that
 * took one for the other would otherwise get away with it.
 */
#include <cpuid.h>

#include "runner/arch/x86_64/guest/nest.h"
#include "runner/guest/guest.h"

#define PAGE_WORDS 512
#define NR_GIGABYTES (GUEST_LIMIT >> 30)

/* Present, writable, for user mode and accessed; a leaf is dirty and huge. */
#define PTE_TABLE 0x27
#define PTE_LEAF 0xe7
/* Likewise, and a leaf is write-back memory. */
#define EPTE_TABLE 0x107
#define EPTE_LEAF 0x3b7
/* In both formats. */
#define LEAF_HUGE 0x80ULL

#define RFLAGS_FIXED 0x2
#define RFLAGS_IF 0x200
#define DR7_FIXED 0x400
#define CODE_SELECTOR 0x8
#define DATA_SELECTOR 0x10
#define TASK_SELECTOR 0x18
#define FLAT_LIMIT 0xffffffffULL

#define READ_CR(n)                                                \
	({                                                        \
		uint64_t value;                                   \
		asm volatile("mov %%cr" #n ", %0" : "=r"(value)); \
		value;                                            \
	})

static uint64_t read_msr(uint32_t index)
{
	uint32_t low, high;

	asm volatile("rdmsr" : "=a"(low), "=d"(high) : "c"(index));
	return (uint64_t)high << 32 | low;
}

static void write_msr(uint32_t index, uint64_t value)
{
	asm volatile("wrmsr"
		     :
		     : "c"(index), "a"((uint32_t)value), "d"(value >> 32));
}

/* Map the first gigabyte of RAM in small pages, with the tables at @gpa. */
static void split_ram(uint64_t gpa, uint64_t table_bits, uint64_t leaf_bits)
{
	volatile uint64_t *second = guest_ptr(NEST_SECOND_STAGE);
	volatile uint64_t *directory = guest_ptr(gpa);
	volatile uint64_t *leaves = &directory[PAGE_WORDS];

	for (uint64_t i = 0; i < (uint64_t)PAGE_WORDS * PAGE_WORDS; i++)
		leaves[i] = (GUEST_RAM + i * NEST_PAGE_SIZE) |
			    (leaf_bits & ~LEAF_HUGE);
	for (uint64_t i = 0; i < PAGE_WORDS; i++)
		directory[i] = (uintptr_t)&leaves[i * PAGE_WORDS] | table_bits;
	second[PAGE_WORDS + NR_GIGABYTES + (GUEST_RAM >> 30)] = gpa |
								table_bits;
}

/* Every vCPU writes the same entries. */
static void build_tables(uint64_t small_tables, uint64_t table_bits,
			 uint64_t leaf_bits)
{
	volatile uint64_t *own = guest_ptr(NEST_GUEST_TABLES);
	volatile uint64_t *second = guest_ptr(NEST_SECOND_STAGE);

	own[0] = (GUEST_LIMIT + (uintptr_t)&own[PAGE_WORDS]) | PTE_TABLE;
	second[0] = (uintptr_t)&second[PAGE_WORDS] | table_bits;
	for (uint64_t i = 0; i < NR_GIGABYTES; i++) {
		own[PAGE_WORDS + i] = (GUEST_LIMIT + (i << 30)) | PTE_LEAF;
		second[PAGE_WORDS + NR_GIGABYTES + i] = (i << 30) | leaf_bits;
	}
	if (small_tables)
		split_ram(small_tables, table_bits, leaf_bits);
}

/* AMD */

#define MSR_EFER 0xc0000080
#define MSR_HOST_SAVE_AREA 0xc0010117
#define EFER_SVME (1 << 12)
#define PAT_DEFAULT 0x0007040600070406

/* Byte offsets. */
enum vmcb_field {
	VMCB_INTERCEPT_VMRUN = 0x010,
	VMCB_ASID = 0x058,
	VMCB_NESTED_PAGING = 0x090,
	VMCB_NESTED_CR3 = 0x0b0,
	VMCB_CS = 0x410,
	VMCB_SS = 0x420,
	VMCB_EFER = 0x4d0,
	VMCB_CR4 = 0x548,
	VMCB_CR3 = 0x550,
	VMCB_CR0 = 0x558,
	VMCB_DR7 = 0x560,
	VMCB_RFLAGS = 0x570,
	VMCB_RIP = 0x578,
	VMCB_RSP = 0x5d8,
	VMCB_PAT = 0x668,
};

#define SVM_CODE_SEGMENT (FLAT_LIMIT << 32 | 0xa9bU << 16 | CODE_SELECTOR)
#define SVM_DATA_SEGMENT (FLAT_LIMIT << 32 | 0xc93U << 16 | DATA_SELECTOR)

static bool has_npt(void)
{
	uint32_t eax, ebx, ecx, edx;

	__cpuid(0x80000001, eax, ebx, ecx, edx);
	if (!(ecx & 1 << 2))
		return false;
	__cpuid(0x8000000a, eax, ebx, ecx, edx);
	return edx & 1;
}

static void nest_with_svm(uint64_t save_area, uint64_t vmcb)
{
	write_msr(MSR_EFER, read_msr(MSR_EFER) | EFER_SVME);
	write_msr(MSR_HOST_SAVE_AREA, save_area);

	*guest_ptr(vmcb + VMCB_INTERCEPT_VMRUN) = 1;
	*guest_ptr(vmcb + VMCB_ASID) = 1;
	*guest_ptr(vmcb + VMCB_NESTED_PAGING) = 1;
	*guest_ptr(vmcb + VMCB_NESTED_CR3) = NEST_SECOND_STAGE;
	*guest_ptr(vmcb + VMCB_CS) = SVM_CODE_SEGMENT;
	*guest_ptr(vmcb + VMCB_SS) = SVM_DATA_SEGMENT;
	*guest_ptr(vmcb + VMCB_EFER) = read_msr(MSR_EFER);
	*guest_ptr(vmcb + VMCB_CR0) = READ_CR(0);
	*guest_ptr(vmcb + VMCB_CR3) = NEST_CR3;
	*guest_ptr(vmcb + VMCB_CR4) = READ_CR(4);
	*guest_ptr(vmcb + VMCB_DR7) = DR7_FIXED;
	*guest_ptr(vmcb + VMCB_RFLAGS) = RFLAGS_FIXED;
	*guest_ptr(vmcb + VMCB_PAT) = PAT_DEFAULT;

	/* The nested guest inherits all registers but %rax and %rsp. */
	asm volatile("movq $1f, %c[rip](%%rax)\n\t"
		     "mov %%rsp, %c[rsp](%%rax)\n\t"
		     "vmrun\n\t"
		     "ud2\n"
		     "1:"
		     : "+a"(vmcb)
		     : [rip] "i"(VMCB_RIP), [rsp] "i"(VMCB_RSP)
		     : "memory", "cc");
}

/* Intel */

#define MSR_FEATURE_CONTROL 0x3a
#define MSR_VMX_BASIC 0x480
#define MSR_VMX_PIN_CONTROLS 0x481
#define MSR_VMX_CPU_CONTROLS 0x482
#define MSR_VMX_EXIT_CONTROLS 0x483
#define MSR_VMX_ENTRY_CONTROLS 0x484
#define MSR_VMX_MORE_CPU_CONTROLS 0x48b
#define MSR_VMX_EPT_FEATURES 0x48c

#define FEATURE_LOCKED_WITH_VMX 0x5
#define CR4_VMXE (1 << 13)
#define CONTROL_MORE (1U << 31)
#define CONTROL_EPT (1U << 1)
#define CONTROL_LONG_MODE (1U << 9)
#define EPT_HAS_ACCESSED_BITS (1 << 21)
#define EPTP_FOUR_LEVELS_CACHED 0x1e
#define EPTP_ACCESSED_BITS 0x40

enum vmcs_field {
	VMCS_SELECTORS = 0x0800,
	VMCS_HOST_CS = 0x0c02,
	VMCS_HOST_TR = 0x0c0c,
	VMCS_EPTP = 0x201a,
	VMCS_LINK = 0x2800,
	VMCS_PIN_CONTROLS = 0x4000,
	VMCS_CPU_CONTROLS = 0x4002,
	VMCS_EXIT_CONTROLS = 0x400c,
	VMCS_ENTRY_CONTROLS = 0x4012,
	VMCS_MORE_CPU_CONTROLS = 0x401e,
	VMCS_LIMITS = 0x4800,
	VMCS_RIGHTS = 0x4814,
	VMCS_CR0 = 0x6800,
	VMCS_CR3 = 0x6802,
	VMCS_CR4 = 0x6804,
	VMCS_DR7 = 0x681a,
	VMCS_RSP = 0x681c,
	VMCS_RIP = 0x681e,
	VMCS_RFLAGS = 0x6820,
	VMCS_HOST_CR0 = 0x6c00,
	VMCS_HOST_CR3 = 0x6c02,
	VMCS_HOST_CR4 = 0x6c04,
	VMCS_HOST_RIP = 0x6c16,
};

enum segment {
	ES,
	CS,
	SS,
	DS,
	FS,
	GS,
	LDTR,
	TR,
	NR_SEGMENTS
};

#define VMX_CODE_SEGMENT 0xa09b
#define VMX_DATA_SEGMENT 0xc093
#define VMX_TASK_SEGMENT 0x808b
#define VMX_NO_SEGMENT 0x10000

static bool has_ept(void)
{
	uint32_t eax, ebx, ecx, edx;

	__cpuid(1, eax, ebx, ecx, edx);
	return (ecx & 1 << 5) &&
	       (read_msr(MSR_VMX_MORE_CPU_CONTROLS) >> 32 & CONTROL_EPT);
}

static void vmcs_write(uint64_t field, uint64_t value)
{
	asm volatile("vmwrite %1, %0" : : "r"(field), "r"(value) : "cc");
}

/* The low half of @msr has the bits that must be set. */
static void set_controls(enum vmcs_field field, uint32_t msr, uint32_t wanted)
{
	vmcs_write(field, (uint32_t)read_msr(msr) | wanted);
}

static void set_segment(enum segment segment, uint16_t selector,
			uint32_t rights)
{
	vmcs_write(VMCS_SELECTORS + 2 * segment, selector);
	vmcs_write(VMCS_LIMITS + 2 * segment, FLAT_LIMIT);
	vmcs_write(VMCS_RIGHTS + 2 * segment, rights);
}

static void load_vmcs(uint64_t vmxon_area, uint64_t vmcs)
{
	uint32_t revision = read_msr(MSR_VMX_BASIC);

	write_msr(MSR_FEATURE_CONTROL, FEATURE_LOCKED_WITH_VMX);
	asm volatile("mov %0, %%cr4" : : "r"(READ_CR(4) | CR4_VMXE));
	*guest_ptr(vmxon_area) = revision;
	*guest_ptr(vmcs) = revision;
	asm volatile("vmxon %0; vmclear %1; vmptrld %1"
		     :
		     : "m"(vmxon_area), "m"(vmcs)
		     : "memory", "cc");
}

static void trap(void)
{
	__builtin_trap();
}

/* Fields that are not written are zero, as KVM keeps them in the page. */
static void nest_with_vmx(uint64_t vmxon_area, uint64_t vmcs)
{
	uint64_t eptp = NEST_SECOND_STAGE | EPTP_FOUR_LEVELS_CACHED;

	load_vmcs(vmxon_area, vmcs);
	if (read_msr(MSR_VMX_EPT_FEATURES) & EPT_HAS_ACCESSED_BITS)
		eptp |= EPTP_ACCESSED_BITS;

	set_controls(VMCS_PIN_CONTROLS, MSR_VMX_PIN_CONTROLS, 0);
	set_controls(VMCS_CPU_CONTROLS, MSR_VMX_CPU_CONTROLS, CONTROL_MORE);
	set_controls(VMCS_MORE_CPU_CONTROLS, MSR_VMX_MORE_CPU_CONTROLS,
		     CONTROL_EPT);
	set_controls(VMCS_EXIT_CONTROLS, MSR_VMX_EXIT_CONTROLS,
		     CONTROL_LONG_MODE);
	set_controls(VMCS_ENTRY_CONTROLS, MSR_VMX_ENTRY_CONTROLS,
		     CONTROL_LONG_MODE);
	vmcs_write(VMCS_EPTP, eptp);
	vmcs_write(VMCS_LINK, UINT64_MAX);

	vmcs_write(VMCS_HOST_CS, CODE_SELECTOR);
	vmcs_write(VMCS_HOST_TR, TASK_SELECTOR);
	vmcs_write(VMCS_HOST_CR0, READ_CR(0));
	vmcs_write(VMCS_HOST_CR3, READ_CR(3));
	vmcs_write(VMCS_HOST_CR4, READ_CR(4));
	vmcs_write(VMCS_HOST_RIP, (uintptr_t)trap);

	for (enum segment segment = ES; segment < NR_SEGMENTS; segment++)
		set_segment(segment, 0, VMX_NO_SEGMENT);
	set_segment(CS, CODE_SELECTOR, VMX_CODE_SEGMENT);
	set_segment(SS, DATA_SELECTOR, VMX_DATA_SEGMENT);
	set_segment(TR, TASK_SELECTOR, VMX_TASK_SEGMENT);
	vmcs_write(VMCS_CR0, READ_CR(0));
	vmcs_write(VMCS_CR3, NEST_CR3);
	vmcs_write(VMCS_CR4, READ_CR(4));
	vmcs_write(VMCS_DR7, DR7_FIXED);
	/* With interrupts off, Bochs would block the host's too. */
	vmcs_write(VMCS_RFLAGS, RFLAGS_FIXED | RFLAGS_IF);

	/* The nested guest inherits all registers but %rsp. */
	asm volatile(
		"mov $1f, %%eax\n\t"
		"vmwrite %%rax, %[rip]\n\t"
		"vmwrite %%rsp, %[rsp]\n\t"
		"vmlaunch\n\t"
		"ud2\n"
		"1:"
		:
		: [rip] "r"((uint64_t)VMCS_RIP), [rsp] "r"((uint64_t)VMCS_RSP)
		: "rax", "memory", "cc");
}

/*
 * id is the vCPU's, and gpa is 0 or room for the tables of small pages. Without
 * nested paging, the guest stays what it is.
 */
void work_nest(struct guest_ctl *ctl)
{
	uint64_t pages = NEST_VCPUS + ctl->cmd.id * NEST_VCPU_SIZE;

	if (has_npt()) {
		build_tables(ctl->cmd.gpa, PTE_TABLE, PTE_LEAF);
		nest_with_svm(pages, pages + NEST_PAGE_SIZE);
	} else if (has_ept()) {
		build_tables(ctl->cmd.gpa, EPTE_TABLE, EPTE_LEAF);
		nest_with_vmx(pages, pages + NEST_PAGE_SIZE);
	}
}
