// SPDX-License-Identifier: GPL-2.0-only
/* VMs and their memory slots. */
#include "runner/vmm/vm.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runner/harness/compat.h"
#include "runner/vmm/arch.h"
#include "runner/vmm/dirty_ring.h"

#define SYSTEM_SLOT 0

extern const char guest_image[], guest_image_end[];

int kvm_ioctl_named(int fd, unsigned long request, unsigned long arg,
		    const char *name)
{
	int ret;

	do {
		ret = ioctl(fd, request, arg);
	} while (ret < 0 && errno == EINTR);
	if (ret < 0)
		return fail_errno(errno, "%s failed", name);
	return ret;
}

bool vm_has_cap(const struct vm *vm, uint32_t cap)
{
	return ioctl(vm->fd, KVM_CHECK_EXTENSION, cap) > 0;
}

int vm_require_cap(struct vm *vm, uint32_t cap, const char *what)
{
	if (!vm_has_cap(vm, cap))
		return fail(ENOTSUP, "this host's KVM has no %s", what);
	return 0;
}

int vm_enable_cap(struct vm *vm, uint32_t cap, uint64_t arg, const char *what)
{
	struct kvm_enable_cap enable = { .cap = cap, .args = { arg } };
	int err = vm_require_cap(vm, cap, what);

	if (err)
		return err;
	return kvm_ioctl(vm->fd, KVM_ENABLE_CAP, &enable);
}

int vm_create_local_apic(struct vm *vm)
{
	return vm_enable_cap(vm, KVM_CAP_SPLIT_IRQCHIP, 0, "local APIC");
}

static int open_kvm(void)
{
	int err, fd = open("/dev/kvm", O_RDWR | O_CLOEXEC);

	if (fd >= 0)
		return fd;

	err = fail_errno(errno, "cannot open /dev/kvm");
	if (err == -EACCES || err == -EPERM)
		hint("add yourself to the kvm group, then log in again");
	else
		hint("enable virtualisation in the firmware and load KVM, or use the emulated lab: make compare");
	return err;
}

static int set_slot(struct vm *vm, int slot, struct vm_slot new)
{
	struct kvm_userspace_memory_region region = {
		.slot = slot,
		.flags = new.flags,
		.guest_phys_addr = new.gpa,
		.memory_size = new.size,
		.userspace_addr = (uintptr_t)new.hva,
	};
	int err = kvm_ioctl(vm->fd, KVM_SET_USER_MEMORY_REGION, &region);

	if (err)
		return err;
	vm->slots[slot] = new;
	return 0;
}

int vm_add_slot(struct vm *vm, uint64_t gpa, void *hva, uint64_t size,
		uint32_t flags)
{
	struct vm_slot new = { gpa, size, hva, flags };

	if (gpa < GUEST_RAM || gpa > GUEST_LIMIT || size > GUEST_LIMIT - gpa)
		return fail(ERANGE,
			    "%" PRIu64 " bytes at %#" PRIx64
			    " do not fit the guest's address space",
			    size, gpa);

	for (int slot = 0; slot < VM_MAX_SLOTS; slot++) {
		int err;

		if (vm->slots[slot].size)
			continue;
		err = set_slot(vm, slot, new);
		if (err)
			return err;
		return slot;
	}
	return fail(ENOSPC, "a VM has at most %d memory slots", VM_MAX_SLOTS);
}

int vm_delete_slot(struct vm *vm, int slot)
{
	return set_slot(vm, slot, (struct vm_slot){});
}

int vm_set_dirty_logging(struct vm *vm, int slot, bool on)
{
	struct vm_slot new = vm->slots[slot];

	new.flags &= ~KVM_MEM_LOG_DIRTY_PAGES;
	if (on)
		new.flags |= KVM_MEM_LOG_DIRTY_PAGES;
	return set_slot(vm, slot, new);
}

int vm_get_dirty_log(struct vm *vm, int slot, uint64_t *bitmap)
{
	struct kvm_dirty_log log = { .slot = slot };

	if (vm->rings)
		return dirty_rings_fetch(vm, slot, bitmap);
	log.dirty_bitmap = bitmap;
	return kvm_ioctl(vm->fd, KVM_GET_DIRTY_LOG, &log);
}

/*
 * A fork() must not write-protect the system slot, nor khugepaged collapse it:
 * the faults would be counted against the memory being measured.
 */
static int create_system_slot(struct vm *vm, unsigned int nr_vcpus)
{
	size_t size = GUEST_VCPUS + (size_t)nr_vcpus * GUEST_VCPU_SIZE;
	void *hva;

	if (vm->features & VM_NESTED_SMALL)
		size += GUEST_SMALL_TABLES_SIZE;
	size = ALIGN_UP(size, host_page_size());
	hva = mmap(NULL, size, PROT_READ | PROT_WRITE,
		   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (hva == MAP_FAILED)
		return fail_errno(errno, "cannot map the guest's program");
	vm->system = hva;
	vm->system_size = size;
	madvise(hva, size, MADV_NOHUGEPAGE);
	madvise(hva, size, MADV_DONTFORK);

	memcpy(vm_system_ptr(vm, GUEST_IMAGE), guest_image,
	       (uintptr_t)guest_image_end - (uintptr_t)guest_image);
	return set_slot(vm, SYSTEM_SLOT,
			(struct vm_slot){ .size = size, .hva = hva });
}

int vm_warm_up(struct vm *vm)
{
	struct guest_cmd cmd = { .work = WORK_WARM_UP,
				 .arg = { (uintptr_t)guest_image_end -
					  (uintptr_t)guest_image } };

	return vm_run(vm, &cmd, NULL);
}

/* KVM takes these only before the first slot and the first vCPU. */
static int enable_features(struct vm *vm, unsigned int nr_vcpus)
{
	int err;

	if (vm->features & VM_DIRTY_RING) {
		err = dirty_rings_enable(vm, nr_vcpus);
		if (err)
			return err;
	}
	if (vm->features & VM_MTE)
		return vm_enable_cap(vm, KVM_CAP_ARM_MTE, 0, "memory tagging");
	return 0;
}

static int vm_init(struct vm *vm, unsigned int nr_vcpus,
		   int (*prepare)(struct vm *vm))
{
	int ret;

	vm->kvm_fd = open_kvm();
	if (vm->kvm_fd < 0)
		return vm->kvm_fd;
	vm->fd = kvm_ioctl(vm->kvm_fd, KVM_CREATE_VM, arch_vm_type(vm->kvm_fd));
	if (vm->fd < 0)
		return vm->fd;
	ret = kvm_ioctl(vm->kvm_fd, KVM_GET_VCPU_MMAP_SIZE, 0);
	if (ret < 0)
		return ret;
	vm->run_size = ret;

	ret = enable_features(vm, nr_vcpus);
	if (ret)
		return ret;
	ret = create_system_slot(vm, nr_vcpus);
	if (ret)
		return ret;
	ret = arch_vm_init(vm);
	if (ret)
		return ret;
	if (prepare) {
		ret = prepare(vm);
		if (ret)
			return ret;
	}
	while (vm->nr_vcpus < nr_vcpus) {
		ret = vcpu_create(vm, vm->nr_vcpus++);
		if (ret)
			return ret;
	}
	if (vm->features & VM_NESTED) {
		ret = arch_vm_nest(vm);
		if (ret)
			return ret;
	}
	return vm_warm_up(vm);
}

int vm_create_prepared(struct vm **vmp, unsigned int nr_vcpus,
		       uint64_t features, int (*prepare)(struct vm *vm))
{
	struct vm *vm;
	int err;

	*vmp = NULL;
	if (!nr_vcpus || nr_vcpus > GUEST_MAX_VCPUS)
		return fail(EINVAL, "a VM has 1 to %d vCPUs", GUEST_MAX_VCPUS);
	vm = calloc(1, sizeof(*vm) + nr_vcpus * sizeof(vm->vcpus[0]));
	if (!vm)
		return fail_errno(ENOMEM, "cannot create a VM");
	vm->fd = -1;
	vm->creator = gettid();
	vm->features = features;
	if (features & VM_NESTED_SMALL)
		vm->features |= VM_NESTED;

	err = vm_init(vm, nr_vcpus, prepare);
	if (err)
		vm_destroy(vm);
	else
		*vmp = vm;
	return err;
}

int vm_create(struct vm **vmp, unsigned int nr_vcpus)
{
	return vm_create_prepared(vmp, nr_vcpus, 0, NULL);
}

int vm_create_with(struct vm **vmp, unsigned int nr_vcpus, uint64_t features)
{
	return vm_create_prepared(vmp, nr_vcpus, features, NULL);
}

void vm_destroy(struct vm *vm)
{
	if (!vm)
		return;
	for (unsigned int i = 0; i < vm->nr_vcpus; i++)
		vcpu_destroy(&vm->vcpus[i]);
	dirty_rings_free(vm);
	if (vm->fd >= 0)
		close(vm->fd);
	if (vm->kvm_fd >= 0)
		close(vm->kvm_fd);
	if (vm->system)
		munmap(vm->system, vm->system_size);
	free(vm);
}
