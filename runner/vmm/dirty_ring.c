// SPDX-License-Identifier: GPL-2.0-only
/* Dirty logging through rings, which are harvested into a bitmap for each slot. */
#include "runner/vmm/dirty_ring.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "runner/harness/bitmap.h"
#include "runner/harness/compat.h"
#include "runner/vmm/arch.h"

/* KVM_DIRTY_LOG_PAGE_OFFSET, which older headers have for x86 alone. */
#define DIRTY_RING_PAGE_OFFSET 64

/* The least that KVM accepts, as it keeps room for all of PML's buffer. */
#define MIN_RING_SIZE (16 * KIB)

struct ring {
	struct kvm_dirty_gfn *entries;
	uint64_t next;
};

struct dirty_rings {
	/* Held from a harvest to its reset, by any vCPU whose ring is full. */
	pthread_mutex_t lock;
	uint64_t size; /* of each ring, in bytes */
	uint64_t *harvested[VM_MAX_SLOTS];
	struct ring of_vcpu[];
};

static uint64_t max_slot_pages(void)
{
	return GUEST_LIMIT / host_page_size();
}

int dirty_rings_enable_sized(struct vm *vm, unsigned int nr_vcpus,
			     uint64_t size)
{
	int err = vm_enable_cap(vm, KVM_CAP_DIRTY_LOG_RING_ACQ_REL, size,
				"dirty ring");

	if (err)
		return err;
	vm->rings =
		calloc(1, sizeof(*vm->rings) + nr_vcpus * sizeof(struct ring));
	if (!vm->rings)
		return fail_errno(ENOMEM, "cannot set up the dirty rings");
	pthread_mutex_init(&vm->rings->lock, NULL);
	vm->rings->size = size;
	return 0;
}

int dirty_rings_enable(struct vm *vm, unsigned int nr_vcpus)
{
	uint64_t size = ALIGN_UP(MIN_RING_SIZE, host_page_size());

	return dirty_rings_enable_sized(vm, nr_vcpus, size);
}

int dirty_ring_map(struct vcpu *vcpu)
{
	off_t offset = (off_t)(DIRTY_RING_PAGE_OFFSET * host_page_size());
	struct dirty_rings *rings = vcpu->vm->rings;
	void *entries = mmap(NULL, rings->size, PROT_READ | PROT_WRITE,
			     MAP_SHARED, vcpu->fd, offset);

	if (entries == MAP_FAILED)
		return fail_errno(errno, "cannot map the dirty ring of vCPU %u",
				  vcpu->id);
	rings->of_vcpu[vcpu->id].entries = entries;
	return 0;
}

void dirty_rings_free(struct vm *vm)
{
	struct dirty_rings *rings = vm->rings;

	if (!rings)
		return;
	for (unsigned int i = 0; i < vm->nr_vcpus; i++) {
		if (rings->of_vcpu[i].entries)
			munmap(rings->of_vcpu[i].entries, rings->size);
	}
	for (int slot = 0; slot < VM_MAX_SLOTS; slot++)
		free(rings->harvested[slot]);
	free(rings);
}

/* The entry may be of a slot that is gone, so its present size says nothing. */
static int keep_entry(struct dirty_rings *rings,
		      const struct kvm_dirty_gfn *entry)
{
	uint64_t **bitmap;

	if (entry->slot >= VM_MAX_SLOTS || entry->offset >= max_slot_pages())
		return fail(EPROTO, "a dirty ring names page %llu of slot %u",
			    (unsigned long long)entry->offset, entry->slot);
	bitmap = &rings->harvested[entry->slot];
	if (!*bitmap)
		*bitmap = calloc(1, bitmap_bytes(max_slot_pages()));
	if (!*bitmap)
		return fail_errno(ENOMEM, "cannot harvest a dirty ring");
	bitmap_set(*bitmap, entry->offset);
	return 0;
}

/* Returns the number of entries. */
static int collect_ring(struct dirty_rings *rings, struct ring *ring)
{
	uint64_t nr_entries = rings->size / sizeof(*ring->entries);

	for (int nr = 0;; nr++, ring->next++) {
		struct kvm_dirty_gfn *entry =
			&ring->entries[ring->next % nr_entries];
		int err;

		if (__atomic_load_n(&entry->flags, __ATOMIC_ACQUIRE) !=
		    KVM_DIRTY_GFN_F_DIRTY)
			return nr;
		err = keep_entry(rings, entry);
		if (err)
			return err;
		__atomic_store_n(&entry->flags, KVM_DIRTY_GFN_F_RESET,
				 __ATOMIC_RELEASE);
	}
}

static int collect_locked(struct vm *vm)
{
	int total = 0;

	for (unsigned int i = 0; i < vm->nr_vcpus; i++) {
		int nr = collect_ring(vm->rings, &vm->rings->of_vcpu[i]);

		if (nr < 0)
			return nr;
		total += nr;
	}
	return total;
}

int dirty_rings_collect(struct vm *vm)
{
	int ret;

	pthread_mutex_lock(&vm->rings->lock);
	ret = collect_locked(vm);
	pthread_mutex_unlock(&vm->rings->lock);
	return ret;
}

/* A kick would end the reset early, and KVM would still report success. */
static int reset_rings(struct vm *vm)
{
	sigset_t all, old;
	int ret;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &old);
	ret = kvm_ioctl(vm->fd, KVM_RESET_DIRTY_RINGS, 0);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	if (ret < 0)
		return ret;
	return 0;
}

static int harvest_locked(struct vm *vm)
{
	int ret = collect_locked(vm);

	if (ret < 0)
		return ret;
	return reset_rings(vm);
}

int dirty_rings_harvest(struct vm *vm)
{
	int err;

	pthread_mutex_lock(&vm->rings->lock);
	err = harvest_locked(vm);
	pthread_mutex_unlock(&vm->rings->lock);
	return err;
}

int dirty_rings_fetch(struct vm *vm, int slot, uint64_t *bitmap)
{
	size_t size = bitmap_bytes(vm->slots[slot].size / host_page_size());
	struct dirty_rings *rings = vm->rings;
	int err;

	memset(bitmap, 0, size);
	pthread_mutex_lock(&rings->lock);
	err = harvest_locked(vm);
	if (rings->harvested[slot]) {
		memcpy(bitmap, rings->harvested[slot], size);
		memset(rings->harvested[slot], 0, size);
	}
	pthread_mutex_unlock(&rings->lock);
	return err;
}
