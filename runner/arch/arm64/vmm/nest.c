// SPDX-License-Identifier: GPL-2.0-only
/*
 * A guest with an EL2. A vCPU either runs its commands there, or starts at EL1
 * under a stage 2 that a hypervisor might have left it.
 *
 * The nested guest's physical addresses lie GUEST_LIMIT above the VM's. So it
 * runs only through that stage 2, and a host that took one kind of address for
 * the other would not get away with it.
 */
#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "runner/arch/arm64/vmm/regs.h"
#include "runner/vmm/arch.h"

#define NEST_GUEST_TABLE (GUEST_TABLES + 4 * KIB)
#define NEST_SECOND_STAGE (GUEST_TABLES + 8 * KIB)

#define GIC_DISTRIBUTOR 0x8000000
#define GIC_REDISTRIBUTORS 0x8010000

#define HCR_VM (1ULL << 0)
#define HCR_64_BIT_VHE (1ULL << 31 | 1ULL << 34)
#define VTCR_FROM_LEVEL_1 (1ULL << 6)
#define VTCR_PS_40_BITS (2ULL << 16)
#define VTTBR_VMID_1 (1ULL << 48)
#define PSR_MASKED (PSR_D_BIT | PSR_A_BIT | PSR_I_BIT | PSR_F_BIT)

/* Write-back memory that may be read and written. */
#define STAGE2_BLOCK (PTE_BLOCK | 0xfULL << 2 | 3ULL << 6)

static int set_gic_address(int gic, uint64_t part, uint64_t gpa)
{
	struct kvm_device_attr attr = { .group = KVM_DEV_ARM_VGIC_GRP_ADDR,
					.attr = part,
					.addr = (uintptr_t)&gpa };

	return kvm_ioctl(gic, KVM_SET_DEVICE_ATTR, &attr);
}

/* KVM runs no EL2 without one. The guest never uses it. */
static int create_gic(struct vm *vm)
{
	struct kvm_create_device gic = { .type = KVM_DEV_TYPE_ARM_VGIC_V3 };
	struct kvm_device_attr init = { .group = KVM_DEV_ARM_VGIC_GRP_CTRL,
					.attr = KVM_DEV_ARM_VGIC_CTRL_INIT };
	int fd, err = kvm_ioctl(vm->fd, KVM_CREATE_DEVICE, &gic);

	if (err)
		return err;
	fd = (int)gic.fd;
	err = set_gic_address(fd, KVM_VGIC_V3_ADDR_TYPE_DIST, GIC_DISTRIBUTOR);
	if (!err)
		err = set_gic_address(fd, KVM_VGIC_V3_ADDR_TYPE_REDIST,
				      GIC_REDISTRIBUTORS);
	if (!err)
		err = kvm_ioctl(fd, KVM_SET_DEVICE_ATTR, &init);
	close(fd);
	return err;
}

static void build_tables(struct vm *vm)
{
	uint64_t *own = vm_system_ptr(vm, NEST_GUEST_TABLE);
	uint64_t *second = vm_system_ptr(vm, NEST_SECOND_STAGE);

	for (uint64_t gpa = 0; gpa < GUEST_LIMIT; gpa += GIB) {
		own[gpa / GIB] = (GUEST_LIMIT + gpa) | PTE_BLOCK;
		second[(GUEST_LIMIT + gpa) / GIB] = gpa | STAGE2_BLOCK;
	}
}

/* With VHE, these registers of EL2 take what those of EL1 hold. */
static int start_as_hypervisor(struct vcpu *vcpu)
{
	static const uint64_t twins[][2] = {
		{ MAIR_EL1, MAIR_EL2 },
		{ TCR_EL1, TCR_EL2 },
		{ TTBR0_EL1, TTBR0_EL2 },
		{ SCTLR_EL1, SCTLR_EL2 },
	};
	int err = vcpu_set_reg(vcpu, HCR_EL2, HCR_64_BIT_VHE);

	if (err)
		return err;
	for (size_t i = 0; i < ARRAY_SIZE(twins); i++) {
		uint64_t value;

		err = vcpu_get_reg(vcpu, twins[i][0], &value);
		if (err)
			return err;
		err = vcpu_set_reg(vcpu, twins[i][1], value);
		if (err)
			return err;
	}
	return 0;
}

/*
 * A new vCPU keeps the VM's own stage 2 until it has left KVM_RUN once, even if
 * its registers say that it is in a nested guest.
 */
static int drop_own_stage2(struct vcpu *vcpu)
{
	int ret;

	vcpu->run->immediate_exit = 1;
	ret = ioctl(vcpu->fd, KVM_RUN, 0);
	vcpu->run->immediate_exit = 0;
	if (!ret)
		return fail(EPROTO, "a nested vCPU ignored immediate_exit");
	if (errno != EINTR)
		return fail_errno(errno, "cannot start a nested vCPU");
	return 0;
}

static int start_nested(struct vcpu *vcpu)
{
	const uint64_t values[][2] = {
		{ HCR_EL2, HCR_64_BIT_VHE | HCR_VM },
		{ VTCR_EL2, TCR_T0SZ_39_BITS | TCR_CACHED_WALKS |
				    VTCR_FROM_LEVEL_1 | VTCR_PS_40_BITS },
		{ VTTBR_EL2, VTTBR_VMID_1 | NEST_SECOND_STAGE },
		{ TTBR0_EL1, GUEST_LIMIT + NEST_GUEST_TABLE },
		{ CORE_REG(regs.pstate), PSR_MODE_EL1h | PSR_MASKED },
	};
	int err = vcpu_set_regs(vcpu, values, ARRAY_SIZE(values));

	if (err)
		return err;
	return drop_own_stage2(vcpu);
}

int arch_vm_nest(struct vm *vm)
{
	int err;

	if (vm->features & VM_NESTED_SMALL)
		return fail(ENOTSUP, "--nested=small is for x86_64");
	err = create_gic(vm);
	if (err)
		return err;
	build_tables(vm);
	for (unsigned int i = 0; i < vm->nr_vcpus; i++) {
		struct vcpu *vcpu = &vm->vcpus[i];

		if (vcpu_is_nested(vcpu))
			err = start_nested(vcpu);
		else
			err = start_as_hypervisor(vcpu);
		if (err)
			return err;
	}
	return 0;
}
