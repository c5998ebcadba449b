/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef RUNNER_ARCH_PPC64LE_VMM_MMU_H
#define RUNNER_ARCH_PPC64LE_VMM_MMU_H

#include "runner/vmm/vm.h"

enum mmu_mode {
	MMU_RADIX,
	MMU_HPT, /* a hashed page table, which the guest cannot run on */
};

/* The vCPUs must be idle. A change of mode drops every mapping. */
int vm_set_mmu(struct vm *vm, enum mmu_mode mode);

/* A nested guest serves this vCPU's later commands. Only one vCPU can nest. */
int vcpu_start_nesting(struct vcpu *vcpu);

#endif
