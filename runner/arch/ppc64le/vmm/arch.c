// SPDX-License-Identifier: GPL-2.0-only
/* ppc64le: a radix guest under Book3S HV, with interrupts disabled. */
#include "runner/vmm/arch.h"

#include <endian.h>
#include <errno.h>
#include <sys/ioctl.h>
#include <sys/platform/ppc.h>

#include "runner/arch/ppc64le/guest/machine.h"
#include "runner/arch/ppc64le/vmm/mmu.h"
#include "runner/host/knob.h"

#define VECTORS_END 0x2000
#define INSN_LI_R3_0 0x38600000U
#define INSN_ORI_R3_R3 0x60630000U
#define INSN_SC_1 0x44000022U
#define INSN_BRANCH_BACK_12 0x4bfffff4U

const char arch_name[] = "ppc64le";

const struct counter_source arch_counter_sources[] = {
	{ "stage2_faults", SOURCE_TRACEPOINT, .events = FAULT_EVENT_PPC64LE,
	  .filter = FAULT_FILTER_PPC64LE, .scope = SCOPE_VCPUS },
	/* KVM flushes each entry as it unmaps it, and keeps no count. */
	{ "tlb_flushes", SOURCE_KPROBE, .events = "radix__flush_tlb_lpid_page",
	  .scope = SCOPE_PROCESS },
	/* mmu_lock is a spinlock here, which stock KVM takes for each call. */
	{ "age_locks", SOURCE_TRACEPOINT,
	  .events = "kvm/kvm_age_hva kvm/kvm_test_age_hva",
	  .scope = SCOPE_SYSTEM, .inferred = 1 },
	{}
};

bool arch_is_emulated(void)
{
	return knob_contains("/sys/firmware/devicetree/base/compatible",
			     "qemu,powernv");
}

unsigned long arch_vm_type(int kvm_fd)
{
	(void)kvm_fd;
	return KVM_VM_PPC_HV;
}

/*
 * Any exception rings the doorbell with the command unfinished. The vectors
 * lie below the guest's image, and are entered big-endian.
 */
static void write_vectors(struct vm *vm)
{
	static const uint32_t handler[] = { INSN_LI_R3_0,
					    INSN_ORI_R3_R3 | H_DOORBELL,
					    INSN_SC_1, INSN_BRANCH_BACK_12 };
	uint32_t *code = vm_system_ptr(vm, 0);

	for (size_t i = 0; i < VECTORS_END / sizeof(*code); i++)
		code[i] = htobe32(handler[i % ARRAY_SIZE(handler)]);
}

static void write_tables(struct vm *vm)
{
	set_entry(vm_system_ptr(vm, PROCESS_TABLE),
		  tree_descriptor(GUEST_TREE));
	for (uint64_t gpa = 0; gpa < GUEST_LIMIT; gpa += 1ULL << LEAF_SHIFT)
		tree_map(vm_system_ptr(vm, GUEST_TREE), GUEST_TREE, gpa, gpa);
}

int vm_set_mmu(struct vm *vm, enum mmu_mode mode)
{
	struct kvm_ppc_mmuv3_cfg config = {};

	if (mode == MMU_RADIX) {
		config.flags = KVM_PPC_MMUV3_RADIX | KVM_PPC_MMUV3_GTSE;
		config.process_table = TABLE_IS_RADIX | PROCESS_TABLE;
	}
	return kvm_ioctl(vm->fd, KVM_PPC_CONFIGURE_V3_MMU, &config);
}

int vcpu_start_nesting(struct vcpu *vcpu)
{
	struct kvm_enable_cap nesting = { .cap = KVM_CAP_PPC_NESTED_HV };
	struct guest_cmd nest = { .work = WORK_NEST };
	int err = kvm_ioctl(vcpu->vm->fd, KVM_ENABLE_CAP, &nesting);

	if (err)
		return err;
	return vcpu_run(vcpu, &nest);
}

int arch_vm_init(struct vm *vm)
{
	if (ioctl(vm->fd, KVM_CHECK_EXTENSION, KVM_CAP_PPC_MMU_RADIX) <= 0)
		return fail(EOPNOTSUPP, "this host cannot run radix guests");

	write_vectors(vm);
	write_tables(vm);
	/* The instruction cache does not follow stores. */
	__builtin___clear_cache(vm->system, vm_system_ptr(vm, GUEST_TABLES));

	vm->ns_per_tick =
		(double)NSEC_PER_SEC / (double)__ppc_get_timebase_freq();
	return vm_set_mmu(vm, MMU_RADIX);
}

int arch_vcpu_init(struct vcpu *vcpu)
{
	struct kvm_enable_cap papr = { .cap = KVM_CAP_PPC_PAPR };
	struct kvm_regs regs = {
		.pc = GUEST_IMAGE,
		.msr = GUEST_MSR,
		.gpr[3] = vcpu->ctl_gpa,
	};
	int err = kvm_ioctl(vcpu->fd, KVM_ENABLE_CAP, &papr);

	if (err)
		return err;
	return kvm_ioctl(vcpu->fd, KVM_SET_REGS, &regs);
}

int arch_vm_nest(struct vm *vm)
{
	(void)vm;
	return fail(ENOTSUP, "a nested guest is for x86_64 and arm64");
}

bool arch_is_doorbell(struct vcpu *vcpu)
{
	return vcpu->run->exit_reason == KVM_EXIT_PAPR_HCALL &&
	       vcpu->run->papr_hcall.nr == H_DOORBELL;
}
