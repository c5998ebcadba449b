// SPDX-License-Identifier: GPL-2.0-only
/* x86-64: a guest in long mode, with no interrupt controller. */
#include "runner/vmm/arch.h"

#include <asm/processor-flags.h>
#include <cpuid.h>
#include <errno.h>
#include <math.h>
#include <string.h>

#include "runner/arch/x86_64/guest/nest.h"
#include "runner/host/knob.h"

#define EFER_LME (1ULL << 8)
#define EFER_LMA (1ULL << 10)

/* Present, writable and accessed; a leaf is also dirty and huge. */
#define PTE_TABLE 0x23ULL
#define PTE_LEAF 0xe3ULL
#define TABLE_SIZE 4096

#define MAX_CPUID_ENTRIES 256
#define CPUID_HYPERVISOR 0x40000000
#define CPUID_EXT_FEATURES 0x80000001
#define CPUID_GBPAGES (1U << 26)

const char arch_name[] = "x86_64";

const struct counter_source arch_counter_sources[] = {
	{ "stage2_faults", SOURCE_STAT, .events = "pf_taken" },
	{ "stage2_faults", SOURCE_TRACEPOINT, .events = FAULT_EVENT_X86_64,
	  .filter = FAULT_FILTER_X86_64, .scope = SCOPE_VCPUS },
	{ "tlb_flushes", SOURCE_STAT, .events = "remote_tlb_flush_requests" },
	{ "notifier_locks", SOURCE_KPROBE, .events = "_raw_write_lock",
	  .scope = SCOPE_CALLER },
	{ "async_faults", SOURCE_TRACEPOINT,
	  .events = "kvm/kvm_async_pf_not_present", .scope = SCOPE_VCPUS },
	/* The MMU calls this only once it has decided to yield. */
	{ "inval_yields", SOURCE_KPROBE,
	  .events = "__cond_resched_rwlock_write", .scope = SCOPE_CALLER },
	{}
};

/* Bochs looks like real hardware, so the lab names it on the command line. */
bool arch_is_emulated(void)
{
	unsigned int eax, name[3];

	__cpuid(CPUID_HYPERVISOR, eax, name[0], name[1], name[2]);
	return !memcmp(name, "TCGTCGTCGTCG", sizeof(name)) ||
	       knob_contains("/proc/cpuinfo", "QEMU TCG") ||
	       knob_contains("/proc/cmdline", "lab.emulator=bochs");
}

unsigned long arch_vm_type(int kvm_fd)
{
	(void)kvm_fd;
	return 0;
}

int arch_vm_init(struct vm *vm)
{
	uint64_t *pml4 = vm_system_ptr(vm, GUEST_TABLES);
	uint64_t *pdpt = vm_system_ptr(vm, GUEST_TABLES + TABLE_SIZE);

	pml4[0] = (GUEST_TABLES + TABLE_SIZE) | PTE_TABLE;
	for (uint64_t i = 0; i < GUEST_LIMIT / GIB; i++)
		pdpt[i] = i * GIB | PTE_LEAF;
	return 0;
}

static int set_cpuid(struct vcpu *vcpu)
{
	union {
		struct kvm_cpuid2 list;
		char space[sizeof(struct kvm_cpuid2) +
			   MAX_CPUID_ENTRIES * sizeof(struct kvm_cpuid_entry2)];
	} cpuid = { .list.nent = MAX_CPUID_ENTRIES };
	int err = kvm_ioctl(vcpu->vm->kvm_fd, KVM_GET_SUPPORTED_CPUID, &cpuid);

	if (err)
		return err;
	for (unsigned int i = 0; i < cpuid.list.nent; i++) {
		const struct kvm_cpuid_entry2 *entry = &cpuid.list.entries[i];

		if (entry->function == CPUID_EXT_FEATURES &&
		    (entry->edx & CPUID_GBPAGES))
			return kvm_ioctl(vcpu->fd, KVM_SET_CPUID2, &cpuid);
	}
	return fail(ENOTSUP, "this processor offers guests no 1 GiB pages");
}

static int enter_long_mode(struct vcpu *vcpu)
{
	const struct kvm_segment data = { .limit = 0xffffffff,
					  .selector = 0x10,
					  .type = 0x3,
					  .present = 1,
					  .s = 1,
					  .g = 1 };
	struct kvm_sregs sregs;
	int err = kvm_ioctl(vcpu->fd, KVM_GET_SREGS, &sregs);

	if (err)
		return err;
	sregs.cs = sregs.ds = sregs.es = sregs.ss = data;
	sregs.cs.selector = 0x8;
	sregs.cs.type = 0xb;
	sregs.cs.l = 1;
	sregs.idt.limit = 0;
	sregs.cr0 = X86_CR0_PE | X86_CR0_NE | X86_CR0_WP | X86_CR0_PG;
	sregs.cr3 = GUEST_TABLES;
	sregs.cr4 = X86_CR4_PAE;
	sregs.efer = EFER_LME | EFER_LMA;
	return kvm_ioctl(vcpu->fd, KVM_SET_SREGS, &sregs);
}

int arch_vcpu_init(struct vcpu *vcpu)
{
	/*
	 * Nothing interrupts the guest unless it asks. But with interrupts off
	 * KVM makes no asynchronous fault, and Bochs blocks the host's too.
	 */
	struct kvm_regs regs = { .rip = GUEST_IMAGE,
				 .rdi = vcpu->ctl_gpa,
				 .rflags = X86_EFLAGS_FIXED | X86_EFLAGS_IF };
	int khz = kvm_ioctl(vcpu->fd, KVM_GET_TSC_KHZ, 0);
	int err;

	if (khz < 0)
		return khz;
	/* Without a frequency times are not finite, and so are left out. */
	vcpu->vm->ns_per_tick = khz ? 1e6 / khz : NAN;

	err = set_cpuid(vcpu);
	if (err)
		return err;
	err = enter_long_mode(vcpu);
	if (err)
		return err;
	return kvm_ioctl(vcpu->fd, KVM_SET_REGS, &regs);
}

static int nest(struct vcpu *vcpu)
{
	struct guest_cmd cmd = { .work = WORK_NEST, .id = vcpu->id };
	struct kvm_sregs sregs;
	int err;

	if (vcpu->vm->features & VM_NESTED_SMALL)
		cmd.gpa = vcpu->vm->system_size - GUEST_SMALL_TABLES_SIZE;
	err = vcpu_run(vcpu, &cmd);
	if (err)
		return err;
	err = kvm_ioctl(vcpu->fd, KVM_GET_SREGS, &sregs);
	if (err)
		return err;
	if (sregs.cr3 != NEST_CR3)
		return fail(ENOTSUP,
			    "this host's KVM has no nested EPT or NPT");
	return 0;
}

int arch_vm_nest(struct vm *vm)
{
	int err;

	if (vm->nr_vcpus > NEST_MAX_VCPUS)
		return fail(EINVAL, "a nesting VM has at most %lu vCPUs",
			    NEST_MAX_VCPUS);
	for (unsigned int i = 0; i < vm->nr_vcpus; i++) {
		if (vcpu_is_nested(&vm->vcpus[i])) {
			err = nest(&vm->vcpus[i]);
			if (err)
				return err;
		}
	}
	return 0;
}

bool arch_is_doorbell(struct vcpu *vcpu)
{
	return vcpu->run->exit_reason == KVM_EXIT_IO;
}
