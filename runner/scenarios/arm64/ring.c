// SPDX-License-Identifier: GPL-2.0-only
/* A regress case about what a dirty ring does to arm64's blocks. */
#include <errno.h>
#include <sys/mman.h>

#include "runner/compat.h"
#include "runner/record.h"
#include "runner/scenarios/regress/regress.h"
#include "runner/vmm/arch.h"

#define RING_ENTRIES 4096
#define RING_SIZE (RING_ENTRIES * sizeof(struct kvm_dirty_gfn))
#define NR_WRITTEN 8

/* The case skips itself if there is no ring. */
int regress_enable_ring(struct vm *vm)
{
	if (!vm_has_cap(vm, KVM_CAP_DIRTY_LOG_RING_ACQ_REL))
		return 0;
	return vm_enable_cap(vm, KVM_CAP_DIRTY_LOG_RING_ACQ_REL, RING_SIZE,
			     "dirty ring");
}

/* Sets a bit for each of RAM's first NR_WRITTEN pages that is in the ring. */
static int read_ring(const struct rig *rig, unsigned int *logged)
{
	struct kvm_dirty_gfn *ring = mmap(
		NULL, RING_SIZE, PROT_READ, MAP_SHARED, rig->vm->vcpus[0].fd,
		(off_t)(KVM_DIRTY_LOG_PAGE_OFFSET * host_page_size()));

	*logged = 0;
	if (ring == MAP_FAILED)
		return fail_errno(errno, "cannot map the dirty ring");
	for (size_t i = 0; i < RING_ENTRIES && ring[i].flags; i++) {
		if (ring[i].slot == (uint32_t)rig->slot &&
		    ring[i].offset < NR_WRITTEN)
			*logged |= 1U << ring[i].offset;
	}
	munmap(ring, RING_SIZE);
	return 0;
}

/* With a dirty ring, a slot that is logged has no bitmap. */
int regress_ring_block(struct rig *rig, const char *name)
{
	unsigned int logged;
	int err;

	if (!vm_has_cap(rig->vm, KVM_CAP_DIRTY_LOG_RING_ACQ_REL)) {
		record_skip(name, "KVM has no dirty ring");
		return 0;
	}

	err = rig_populate(rig);
	if (!err)
		err = vm_set_dirty_logging(rig->vm, rig->slot, true);
	if (!err)
		err = regress_write_pages(rig, NR_WRITTEN, 1);
	if (!err)
		err = read_ring(rig, &logged);
	if (!err)
		record_check(name, __builtin_popcount(logged) == NR_WRITTEN,
			     "the ring has %d of %d written pages",
			     __builtin_popcount(logged), NR_WRITTEN);
	return err;
}
