/* SPDX-License-Identifier: GPL-2.0-only */
/* What runner/arch/ARCH/vmm/ provides, and what it may use. */
#ifndef RUNNER_VMM_ARCH_H
#define RUNNER_VMM_ARCH_H

#include "lib/faults.h"
#include "runner/measure/counters.h"
#include "runner/vmm/vm.h"

_Static_assert(GUEST_DOORBELL < FAULT_FILTER_LOWEST_GPA,
	       "the doorbell would count as a fault");
_Static_assert(GUEST_RAM >= FAULT_FILTER_LOWEST_GPA,
	       "faults on RAM would not count");

extern const char arch_name[];

/* Where counts come from, besides those in counters.c. Ends with {}. */
extern const struct counter_source arch_counter_sources[];

bool arch_is_emulated(void);

/* The argument of KVM_CREATE_VM. */
unsigned long arch_vm_type(int kvm_fd);

/*
 * Called once the system slot exists, before any vCPU does. Builds tables at
 * GUEST_TABLES that map everything below GUEST_LIMIT one to one.
 */
int arch_vm_init(struct vm *vm);

/*
 * Makes the vCPU start at GUEST_IMAGE with translation on and vcpu->ctl_gpa as
 * its first argument. Sets vm->ns_per_tick.
 */
int arch_vcpu_init(struct vcpu *vcpu);

/*
 * For VM_NESTED, once all vCPUs exist and before any has run. Makes those of
 * vcpu_is_nested() serve their commands as a nested guest.
 */
int arch_vm_nest(struct vm *vm);

/* The others stay outside, so that both kinds of table map the same pages. */
static inline bool vcpu_is_nested(const struct vcpu *vcpu)
{
	return (vcpu->vm->features & VM_NESTED) && vcpu->id % 2 == 0;
}

/* Whether the last exit was guest_doorbell(). */
bool arch_is_doorbell(struct vcpu *vcpu);

/* ioctl() that reports a failure by the request's name. */
#define kvm_ioctl(fd, request, arg) \
	kvm_ioctl_named(fd, request, (unsigned long)(arg), #request)
int kvm_ioctl_named(int fd, unsigned long request, unsigned long arg,
		    const char *name);

bool vm_has_cap(const struct vm *vm, uint32_t cap);
/* If KVM lacks @cap, these report that it has no @what. */
int vm_require_cap(struct vm *vm, uint32_t cap, const char *what);
int vm_enable_cap(struct vm *vm, uint32_t cap, uint64_t arg, const char *what);

int vcpu_set_reg(struct vcpu *vcpu, uint64_t id, uint64_t value);
/* @values holds pairs of an id and its value. */
int vcpu_set_regs(struct vcpu *vcpu, const uint64_t (*values)[2], size_t nr);
int vcpu_get_reg(struct vcpu *vcpu, uint64_t id, uint64_t *value);

/* The host's view of an address in the system slot. */
static inline void *vm_system_ptr(const struct vm *vm, uint64_t gpa)
{
	return (char *)vm->system + gpa;
}

/* For vm.c. */
int vcpu_create(struct vm *vm, unsigned int id);
void vcpu_destroy(struct vcpu *vcpu);

#endif
