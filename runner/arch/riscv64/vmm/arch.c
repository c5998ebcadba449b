// SPDX-License-Identifier: GPL-2.0-only
/* riscv64: a guest in VS-mode, with no interrupt controller. */
#include "runner/vmm/arch.h"

#include <errno.h>

#include "runner/host/knob.h"

#define REG(type, field)                                           \
	(KVM_REG_RISCV | KVM_REG_SIZE_U64 | KVM_REG_RISCV_##type | \
	 KVM_REG_RISCV_##type##_REG(field))

/* This function exists only in kernels whose mmu_lock is an rwlock. */
#define SIGN_OF_RWLOCK "kvm_riscv_gstage_try_update_pte"

const char arch_name[] = "riscv64";

const struct counter_source arch_counter_sources[] = {
	{ "stage2_faults", SOURCE_TRACEPOINT, .events = FAULT_EVENT_RISCV64,
	  .filter = FAULT_FILTER_RISCV64, .scope = SCOPE_VCPUS },
	/*
	 * KVM's statistics miss the flushes of a range. The fence that follows
	 * a fault is part of that fault, and is not counted.
	 */
	{ "tlb_flushes", SOURCE_KPROBE,
	  .events = "kvm_arch_flush_remote_tlbs_range kvm_flush_remote_tlbs",
	  .scope = SCOPE_PROCESS },
	{ "notifier_locks", SOURCE_KPROBE, .events = "_raw_write_lock",
	  .scope = SCOPE_CALLER, .needs = SIGN_OF_RWLOCK },
	{ "age_locks", SOURCE_KPROBE,
	  .events = "_raw_write_lock _raw_read_lock", .scope = SCOPE_CALLER,
	  .needs = SIGN_OF_RWLOCK },
	/* Otherwise it is a spinlock, which stock KVM takes for each call. */
	{ "age_locks", SOURCE_TRACEPOINT,
	  .events = "kvm/kvm_age_hva kvm/kvm_test_age_hva",
	  .scope = SCOPE_SYSTEM, .inferred = 1 },
	{}
};

bool arch_is_emulated(void)
{
	return knob_contains("/sys/firmware/devicetree/base/compatible",
			     "riscv-virtio") ||
	       knob_contains("/sys/class/dmi/id/sys_vendor", "QEMU");
}

unsigned long arch_vm_type(int kvm_fd)
{
	(void)kvm_fd;
	return 0;
}

/* With satp in Bare mode, as at reset, addresses are one to one already. */
int arch_vm_init(struct vm *vm)
{
	(void)vm;
	return 0;
}

int arch_vcpu_init(struct vcpu *vcpu)
{
	/* All but the first vCPU would wait to be started through the SBI. */
	struct kvm_mp_state state = { KVM_MP_STATE_RUNNABLE };
	uint64_t hz;
	int err = kvm_ioctl(vcpu->fd, KVM_SET_MP_STATE, &state);

	if (err)
		return err;
	err = vcpu_set_reg(vcpu, REG(CORE, regs.a0), vcpu->ctl_gpa);
	if (err)
		return err;
	err = vcpu_set_reg(vcpu, REG(CORE, regs.pc), GUEST_IMAGE);
	if (err)
		return err;
	err = vcpu_get_reg(vcpu, REG(TIMER, frequency), &hz);
	if (err)
		return err;
	vcpu->vm->ns_per_tick = (double)NSEC_PER_SEC / (double)hz;
	return 0;
}

int arch_vm_nest(struct vm *vm)
{
	(void)vm;
	return fail(ENOTSUP, "a nested guest is for x86_64 and arm64");
}

bool arch_is_doorbell(struct vcpu *vcpu)
{
	return vcpu->run->exit_reason == KVM_EXIT_MMIO &&
	       vcpu->run->mmio.phys_addr == GUEST_DOORBELL;
}
