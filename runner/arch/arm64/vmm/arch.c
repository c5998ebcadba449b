// SPDX-License-Identifier: GPL-2.0-only
/* arm64: a guest at EL1, with no interrupt controller. */
#include "runner/vmm/arch.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "runner/arch/arm64/vmm/regs.h"
#include "runner/harness/compat.h"
#include "runner/host/knob.h"

#define SCTLR_MMU_AND_CACHES (1ULL << 0 | 1ULL << 2 | 1ULL << 12)
#define MAIR_WRITE_BACK 0xffULL

#define TCR_NO_TTBR1 (1ULL << 23 | 2ULL << 30)
#define TCR_IPS_40_BITS (2ULL << 32)

const char arch_name[] = "arm64";

const struct counter_source arch_counter_sources[] = {
	{ "stage2_faults", SOURCE_TRACEPOINT, .events = FAULT_EVENT_ARM64,
	  .filter = FAULT_FILTER_ARM64, .scope = SCOPE_VCPUS },
	/* KVM's statistics miss the flushes made while unmapping. VHE only. */
	{ "tlb_flushes", SOURCE_KPROBE,
	  .events = "__kvm_tlb_flush_vmid __kvm_tlb_flush_vmid_ipa "
		    "__kvm_tlb_flush_vmid_range",
	  .scope = SCOPE_PROCESS },
	{ "notifier_locks", SOURCE_KPROBE, .events = "_raw_write_lock",
	  .scope = SCOPE_CALLER },
	{}
};

bool arch_is_emulated(void)
{
	return knob_contains("/sys/firmware/devicetree/base/compatible",
			     "dummy-virt") ||
	       knob_contains("/sys/class/dmi/id/sys_vendor", "QEMU");
}

/* The default of 40 bits is refused where the processor has fewer. */
unsigned long arch_vm_type(int kvm_fd)
{
	int bits = ioctl(kvm_fd, KVM_CHECK_EXTENSION, KVM_CAP_ARM_VM_IPA_SIZE);

	return bits > 0 && bits < 40 ? KVM_VM_TYPE_ARM_IPA_SIZE(bits) : 0;
}

int arch_vm_init(struct vm *vm)
{
	uint64_t *root = vm_system_ptr(vm, GUEST_TABLES);
	uint64_t hz;

	for (uint64_t i = 0; i < GUEST_LIMIT / GIB; i++)
		root[i] = i * GIB | PTE_BLOCK;

	asm volatile("mrs %0, cntfrq_el0" : "=r"(hz));
	vm->ns_per_tick = (double)NSEC_PER_SEC / (double)hz;
	return 0;
}

static int set_registers(struct vcpu *vcpu, uint64_t sctlr)
{
	const uint64_t values[][2] = {
		{ MAIR_EL1, MAIR_WRITE_BACK },
		{ TCR_EL1, TCR_T0SZ_39_BITS | TCR_CACHED_WALKS | TCR_NO_TTBR1 |
				   TCR_IPS_40_BITS },
		{ TTBR0_EL1, GUEST_TABLES },
		{ SCTLR_EL1, sctlr | SCTLR_MMU_AND_CACHES },
		{ CORE_REG(regs.regs[0]), vcpu->ctl_gpa },
		{ CORE_REG(regs.pc), GUEST_IMAGE },
	};

	return vcpu_set_regs(vcpu, values, ARRAY_SIZE(values));
}

int arch_vcpu_init(struct vcpu *vcpu)
{
	struct kvm_vcpu_init init;
	uint64_t sctlr;
	int err = kvm_ioctl(vcpu->vm->fd, KVM_ARM_PREFERRED_TARGET, &init);

	if (err)
		return err;
	if (vcpu->vm->features & VM_NESTED) {
		err = vm_require_cap(vcpu->vm, KVM_CAP_ARM_EL2,
				     "nested virtualisation");
		if (err)
			return err;
		init.features[0] |= 1U << KVM_ARM_VCPU_HAS_EL2;
	}
	err = kvm_ioctl(vcpu->fd, KVM_ARM_VCPU_INIT, &init);
	if (err)
		return err;
	err = vcpu_get_reg(vcpu, SCTLR_EL1, &sctlr);
	if (err)
		return err;
	return set_registers(vcpu, sctlr);
}

bool arch_is_doorbell(struct vcpu *vcpu)
{
	return vcpu->run->exit_reason == KVM_EXIT_MMIO &&
	       vcpu->run->mmio.phys_addr == GUEST_DOORBELL;
}
