// SPDX-License-Identifier: GPL-2.0-only
/* Regress cases about what dirty logging does to arm64's blocks. */
#include <errno.h>
#include <inttypes.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "runner/compat.h"
#include "runner/record.h"
#include "runner/scenarios/regress/regress.h"
#include "runner/vmm/arch.h"

#define RING_ENTRIES 4096
#define RING_SIZE (RING_ENTRIES * sizeof(struct kvm_dirty_gfn))
#define NR_WRITTEN 8
#define TAG 0xa
#define TAG_GRANULE 16

static bool has_capability(const struct vm *vm, unsigned int capability)
{
	return ioctl(vm->fd, KVM_CHECK_EXTENSION, capability) > 0;
}

/* The case skips itself if there is no such capability. */
static int enable_if_offered(struct vm *vm, unsigned int capability,
			     uint64_t arg)
{
	struct kvm_enable_cap enable = { .cap = capability, .args = { arg } };

	if (!has_capability(vm, capability))
		return 0;
	return kvm_ioctl(vm->fd, KVM_ENABLE_CAP, &enable);
}

int regress_enable_ring(struct vm *vm)
{
	return enable_if_offered(vm, KVM_CAP_DIRTY_LOG_RING_ACQ_REL, RING_SIZE);
}

int regress_enable_tags(struct vm *vm)
{
	return enable_if_offered(vm, KVM_CAP_ARM_MTE, 0);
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

	if (!has_capability(rig->vm, KVM_CAP_DIRTY_LOG_RING_ACQ_REL)) {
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

/* Map the first page alone and read-only, then let a write map the block. */
static int map_block_by_permission_fault(struct rig *rig)
{
	struct vcpu *vcpu = &rig->vm->vcpus[0];
	uint64_t word;
	int err;

	rig_host_write(rig);
	err = backing_verify(&rig->ram);
	if (!err)
		err = vm_set_dirty_logging(rig->vm, rig->slot, true);
	if (!err)
		err = vcpu_load(vcpu, GUEST_RAM, &word);
	if (!err)
		err = vm_set_dirty_logging(rig->vm, rig->slot, false);
	if (!err)
		err = vcpu_store(vcpu, GUEST_RAM, word);
	return err;
}

/* KVM reports zeroes for a page whose tags it has never initialised. */
int regress_block_tags(struct rig *rig, const char *name)
{
	uint64_t gpa = GUEST_RAM + host_page_size();
	struct guest_cmd cmd = { .work = WORK_TAG, .gpa = gpa, .arg = { TAG } };
	uint8_t tags[64 * KIB / TAG_GRANULE] = {};
	struct kvm_arm_copy_mte_tags copy = {
		.guest_ipa = gpa,
		.length = host_page_size(),
		.addr = tags,
		.flags = KVM_ARM_TAGS_FROM_GUEST,
	};
	int ret;

	if (!has_capability(rig->vm, KVM_CAP_ARM_MTE)) {
		record_skip(name, "KVM offers no MTE");
		return 0;
	}

	ret = map_block_by_permission_fault(rig);
	if (!ret)
		ret = vcpu_run(&rig->vm->vcpus[0], &cmd);
	if (!ret)
		ret = kvm_ioctl(rig->vm->fd, KVM_ARM_MTE_COPY_TAGS, &copy);
	if (ret < 0)
		return ret;
	record_check(name, tags[0] == TAG,
		     "the guest stored tag %d, and the host reads %d", TAG,
		     tags[0]);
	return 0;
}
