/* SPDX-License-Identifier: GPL-2.0-only */
/* The dirty rings of a VM with VM_DIRTY_RING. */
#ifndef RUNNER_VMM_DIRTY_RING_H
#define RUNNER_VMM_DIRTY_RING_H

#include "runner/vmm/vm.h"

/* Before the first vCPU exists. The rings are small, so that they fill up. */
int dirty_rings_enable(struct vm *vm, unsigned int nr_vcpus);
/* The same with rings of @size bytes. */
int dirty_rings_enable_sized(struct vm *vm, unsigned int nr_vcpus,
			     uint64_t size);
int dirty_ring_map(struct vcpu *vcpu);
/* Cleans up after a failure of either too. */
void dirty_rings_free(struct vm *vm);

/* Empty the rings, and keep what they held for dirty_rings_fetch(). */
int dirty_rings_harvest(struct vm *vm);
/* The same, but the caller resets them. Returns the number of entries. */
int dirty_rings_collect(struct vm *vm);
int dirty_rings_fetch(struct vm *vm, int slot, uint64_t *bitmap);

#endif
