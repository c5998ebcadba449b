// SPDX-License-Identifier: GPL-2.0-only
#include "runner/selftests/aging/smm.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "runner/vmm/arch.h"

#define SECOND_ADDRESS_SPACE (1U << 16)

bool smm_supported(const struct vm *vm)
{
	return ioctl(vm->fd, KVM_CHECK_EXTENSION, KVM_CAP_X86_SMM) > 0;
}

int smm_copy_slots(const struct vm *vm)
{
	int err;

	for (unsigned int i = 0; i < VM_MAX_SLOTS; i++) {
		struct kvm_userspace_memory_region region = {
			.slot = SECOND_ADDRESS_SPACE | i,
			.guest_phys_addr = vm->slots[i].gpa,
			.memory_size = vm->slots[i].size,
			.userspace_addr = (uintptr_t)vm->slots[i].hva,
		};

		if (region.memory_size) {
			err = kvm_ioctl(vm->fd, KVM_SET_USER_MEMORY_REGION,
					&region);
			if (err)
				return err;
		}
	}
	return 0;
}

static int set_smm(const struct vcpu *vcpu, bool inside)
{
#ifdef KVM_VCPUEVENT_VALID_SMM
	struct kvm_vcpu_events events;
	int err = kvm_ioctl(vcpu->fd, KVM_GET_VCPU_EVENTS, &events);

	if (err)
		return err;
	events.flags = KVM_VCPUEVENT_VALID_SMM;
	events.smi.smm = inside;
	return kvm_ioctl(vcpu->fd, KVM_SET_VCPU_EVENTS, &events);
#else
	return fail(ENOTSUP, "vCPU %u has no SMM to %s", vcpu->id,
		    inside ? "enter" : "leave");
#endif
}

int smm_enter(const struct vcpu *vcpu)
{
	return set_smm(vcpu, true);
}

int smm_leave(const struct vcpu *vcpu)
{
	return set_smm(vcpu, false);
}
