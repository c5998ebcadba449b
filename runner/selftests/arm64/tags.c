// SPDX-License-Identifier: GPL-2.0-only
/* Regress cases about MTE tags that KVM leaves uninitialised. */
#include <sys/mman.h>

#include "runner/harness/compat.h"
#include "runner/harness/record.h"
#include "runner/host/hugetlb.h"
#include "runner/selftests/around/proof.h"
#include "runner/selftests/regress/regress.h"
#include "runner/vmm/arch.h"

#define TAG 0xa
#define TAG_GRANULE 16
#define NR_TAGGED 8

/* The cases skip themselves if there is no MTE. */
int regress_enable_tags(struct vm *vm)
{
	if (!vm_has_cap(vm, KVM_CAP_ARM_MTE))
		return 0;
	return vm_enable_cap(vm, KVM_CAP_ARM_MTE, 0, "memory tagging");
}

static bool skip_without_tags(const struct rig *rig, const char *name)
{
	if (vm_has_cap(rig->vm, KVM_CAP_ARM_MTE))
		return false;
	record_skip(name, "KVM offers no MTE");
	return true;
}

static int guest_store_tag(struct vm *vm, uint64_t gpa)
{
	struct guest_cmd cmd = { .work = WORK_TAG, .gpa = gpa, .arg = { TAG } };

	return vcpu_run(&vm->vcpus[0], &cmd);
}

/* Returns the page's first tag. KVM reports 0 if it has never initialised it. */
static int host_load_tag(struct vm *vm, uint64_t gpa)
{
	uint8_t tags[64 * KIB / TAG_GRANULE] = {};
	struct kvm_arm_copy_mte_tags copy = {
		.guest_ipa = gpa,
		.length = host_page_size(),
		.addr = tags,
		.flags = KVM_ARM_TAGS_FROM_GUEST,
	};
	int ret = kvm_ioctl(vm->fd, KVM_ARM_MTE_COPY_TAGS, &copy);

	if (ret < 0)
		return ret;
	return tags[0];
}

/* Dirty logging makes the fault map that page alone, and read-only. */
static int map_one_page(struct vm *vm, int slot)
{
	int err = vm_set_dirty_logging(vm, slot, true);
	uint64_t word;

	if (err)
		return err;
	err = vcpu_load(&vm->vcpus[0], vm->slots[slot].gpa, &word);
	if (err)
		return err;
	return vm_set_dirty_logging(vm, slot, false);
}

/* KVM keeps the guest's tag only in a page whose tags it has initialised. */
static int check_tag_kept(struct vm *vm, uint64_t gpa, const char *name)
{
	int ret = guest_store_tag(vm, gpa);

	if (ret)
		return ret;
	ret = host_load_tag(vm, gpa);
	if (ret < 0)
		return ret;
	record_check(name, ret == TAG,
		     "the guest stored tag %d, and the host reads %d", TAG,
		     ret);
	return 0;
}

/* A write to the one page that is mapped makes KVM map its whole block. */
int regress_block_tags(struct rig *rig, const char *name)
{
	uint64_t second = GUEST_RAM + host_page_size();
	int ret;

	if (skip_without_tags(rig, name))
		return 0;

	rig_host_write(rig);
	ret = memory_verify(&rig->ram);
	if (ret)
		return ret;
	ret = map_one_page(rig->vm, rig->slot);
	if (ret)
		return ret;
	ret = vcpu_store(&rig->vm->vcpus[0], GUEST_RAM, 0);
	if (ret)
		return ret;
	return check_tag_kept(rig->vm, second, name);
}

/* A write maps the neighbours that have tags, and leaves those after them. */
int regress_neighbour_tags(struct rig *rig, const char *name)
{
	struct phase phase;
	int ret;

	if (skip_without_tags(rig, name))
		return 0;
	ret = around_count_or_skip(rig, name);
	if (ret)
		return ret < 0 ? ret : 0;

	rig_host_write(rig);
	ret = regress_write_pages(rig, NR_TAGGED, 1);
	if (!ret)
		ret = memory_protect_all(&rig->ram, PROT_NONE);
	if (!ret)
		ret = memory_protect_all(&rig->ram, PROT_RW);
	if (ret)
		return ret;

	phase_begin(rig, &phase, "write");
	ret = regress_write_pages(rig, 2, 1);
	if (ret)
		return ret;
	around_check_mapped(&phase, NR_TAGGED - 2);
	return check_tag_kept(rig->vm, GUEST_RAM + NR_TAGGED * host_page_size(),
			      name);
}

/* The pool's only page comes back after a reset, with its last owner's tags. */
static int reuse_folio(struct rig *rig, struct memory *huge, const char *name)
{
	uint64_t first = GUEST_RAM + rig->ram.size;
	uint64_t second = first + host_page_size();
	int slot, ret = memory_reset(huge);

	if (ret)
		return ret;
	slot = vm_add_slot(rig->vm, first, huge->hva, huge->size, 0);
	if (slot < 0)
		return slot;

	ret = guest_store_tag(rig->vm, second);
	if (ret)
		return ret;
	ret = memory_reset(huge);
	if (ret)
		return ret;
	ret = map_one_page(rig->vm, slot);
	if (ret)
		return ret;
	ret = host_load_tag(rig->vm, second);
	if (ret < 0)
		return ret;
	record_check(name, !ret, "a new page has its last owner's tag %d", ret);
	return vm_delete_slot(rig->vm, slot);
}

int regress_folio_tags(struct rig *rig, const char *name)
{
	struct memory huge = {};
	int err;

	if (skip_without_tags(rig, name))
		return 0;
	if (hugetlb_nr_free() != 1) {
		record_skip(name, "needs exactly one free hugetlb page");
		return 0;
	}

	err = memory_alloc(&huge, BACKING_HUGETLB, host_huge_page_size());
	if (err)
		return err;
	if (mprotect(huge.hva, huge.size, PROT_READ | PROT_MTE))
		record_skip(name, "hugetlb pages hold no tags on this kernel");
	else
		err = reuse_folio(rig, &huge, name);
	memory_free(&huge);
	return err;
}
