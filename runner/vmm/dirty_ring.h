/* SPDX-License-Identifier: GPL-2.0-only */
/* The dirty rings of a VM with VM_DIRTY_RING. */
#ifndef RUNNER_VMM_DIRTY_RING_H
#define RUNNER_VMM_DIRTY_RING_H

#include "runner/vmm/vm.h"

/* KVM_DIRTY_LOG_PAGE_OFFSET, which older headers have for x86 alone. */
#define DIRTY_RING_PAGE_OFFSET 64

/* Before the first vCPU exists. */
int dirty_rings_enable(struct vm *vm, unsigned int nr_vcpus);
int dirty_ring_map(struct vcpu *vcpu);
/* Cleans up after a failure of either too. */
void dirty_rings_free(struct vm *vm);

/* Empty the rings, and keep what they held for dirty_rings_fetch(). */
int dirty_rings_harvest(struct vm *vm);
int dirty_rings_fetch(struct vm *vm, int slot, uint64_t *bitmap);

#endif
