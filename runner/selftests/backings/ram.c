// SPDX-License-Identifier: GPL-2.0-only
/* Guest RAM for these cases, with hugetlb pages of any size. */
#include <errno.h>
#include <inttypes.h>
#include <linux/memfd.h>
#include <stdio.h>
#include <sys/uio.h>
#include <unistd.h>

#include "runner/host/hugetlb.h"
#include "runner/host/knob.h"
#include "runner/selftests/backings/backings.h"

#define FREE_PAGES_FILE \
	"/sys/kernel/mm/hugepages/hugepages-%" PRIu64 "kB/free_hugepages"

const char *ram_provide_hugetlb(uint64_t size, uint64_t page_size)
{
	uint64_t nr_pages = size / page_size, nr_free;
	char path[128];

	if (page_size == MEMORY_HUGE_SIZE && page_size == hugetlb_page_size())
		return hugetlb_provide(nr_pages) ?
			       NULL :
			       "cannot grow the hugetlb pool";

	snprintf(path, sizeof(path), FREE_PAGES_FILE, to_kib(page_size));
	if (knob_read_u64(path, &nr_free) || nr_free < nr_pages)
		return "too few free hugetlb pages of that size";
	return NULL;
}

uint64_t ram_used(const struct rig *rig)
{
	return rig->ram.nr_pages * host_page_size();
}

/* The pool need hold only the pages that are used. */
static int map_hugetlb(const struct memory *ram)
{
	int flags = ram->kind.shared ? MAP_SHARED : MAP_PRIVATE;

	if (ftruncate(ram->fd, 0) || ftruncate(ram->fd, (off_t)ram->size))
		return fail_errno(errno, "cannot size guest memory's file");
	if (mmap(ram->hva, ram->size, PROT_RW,
		 flags | MAP_FIXED | MAP_NORESERVE, ram->fd, 0) == MAP_FAILED)
		return fail_errno(errno, "cannot map hugetlb pages");
	return 0;
}

static int reserve_aligned_gib(struct memory *ram)
{
	char *reserved = mmap(NULL, 2 * GIB, PROT_NONE,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1,
			      0);

	if (reserved == MAP_FAILED)
		return fail_errno(errno, "cannot reserve 2 GiB");
	ram->reserved = reserved;
	ram->reserved_size = 2 * GIB;
	ram->hva = reserved + (GIB - (uintptr_t)reserved % GIB);
	return 0;
}

int ram_use_hugetlb(struct rig *rig, bool shared, uint64_t page_size)
{
	unsigned int order = __builtin_ctzll(page_size);
	struct memory *ram = &rig->ram;
	uint64_t used = ram->size;
	int err;

	err = vm_delete_slot(rig->vm, rig->slot);
	if (err)
		return err;
	memory_free(ram);

	err = reserve_aligned_gib(ram);
	if (err)
		return err;
	ram->kind = (struct memory_kind){ STORE_MEMFD, PAGES_HUGETLB, shared };
	ram->size = shared ? GIB : used;
	ram->nr_pages = used / host_page_size();
	ram->granule = page_size;
	ram->fd =
		memfd_create("unstall-guest", MFD_CLOEXEC | MFD_HUGETLB |
						      order << MFD_HUGE_SHIFT);
	if (ram->fd < 0)
		return fail_errno(errno, "cannot create a hugetlb file");

	err = map_hugetlb(ram);
	if (err)
		return err;
	err = rig_add_slot(rig);
	if (err)
		return err;

	/* Deleting a slot may have dropped the mappings of the others too. */
	return vm_warm_up(rig->vm);
}

static int verify_huge_memfd(const struct memory *ram)
{
	uint64_t huge;
	int err = knob_read_field("/proc/self/smaps_rollup", "ShmemPmdMapped",
				  &huge);

	if (err)
		return fail_errno(-err, "cannot count the memfd's huge pages");
	if (huge < ram->size)
		return fail(ENOMEM, "the memfd did not get huge pages");
	return 0;
}

int ram_renew(struct rig *rig)
{
	int err;

	if (rig->ram.kind.pages == PAGES_HUGETLB)
		err = map_hugetlb(&rig->ram);
	else
		err = memory_reset(&rig->ram);
	if (err)
		return err;

	err = rig_sweep(rig, SWEEP_WRITE);
	if (err || rig->ram.kind.pages != PAGES_THP)
		return err;
	return verify_huge_memfd(&rig->ram);
}

int ram_read_in_child(const struct rig *rig, pid_t child, uint64_t offset,
		      uint64_t *word)
{
	uint64_t value;
	struct iovec to = { &value, sizeof(value) };
	struct iovec from = { rig->ram.hva + offset, sizeof(value) };

	if (process_vm_readv(child, &to, 1, &from, 1, 0) < 0)
		return fail_errno(errno, "cannot read the child's memory");
	*word = value;
	return 0;
}
