// SPDX-License-Identifier: GPL-2.0-only
#include "runner/host/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "runner/harness/watchdog.h"
#include "runner/host/hugetlb.h"
#include "runner/host/knob.h"

#define RESERVE_FLAGS (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)

const char *const backing_names[] = {
	[BACKING_ANON] = "anon",
	[BACKING_THP] = "thp",
	[BACKING_MEMFD] = "memfd",
	[BACKING_HUGETLB] = "hugetlb",
	NULL,
};

static const struct memory_kind backing_kinds[] = {
	[BACKING_ANON] = { STORE_ANON, PAGES_SMALL, .shared = false },
	[BACKING_THP] = { STORE_ANON, PAGES_THP, .shared = false },
	[BACKING_MEMFD] = { STORE_MEMFD, PAGES_SMALL, .shared = true },
	[BACKING_HUGETLB] = { STORE_ANON, PAGES_HUGETLB, .shared = false },
};

int memory_check_available(uint64_t size)
{
	uint64_t available;
	int err = knob_read_field(MEMINFO, "MemAvailable", &available);

	if (err)
		return fail_errno(-err, "cannot read MemAvailable in " MEMINFO);
	if (size <= available)
		return 0;
	fail(ENOMEM,
	     "%" PRIu64 " MiB of guest memory is more than the %" PRIu64
	     " MiB that are free",
	     to_mib(size), to_mib(available));
	hint("choose a smaller --size");
	return -ENOMEM;
}

const char *memory_enable(struct memory_kind kind, const char *dir,
			  uint64_t nr_hugetlb)
{
	bool huge = kind.pages == PAGES_THP || kind.pages == PAGES_HUGETLB;

	if (kind.store == STORE_FILE && !dir)
		return "no --dir for files";
	if (huge && host_huge_page_size() != MEMORY_HUGE_SIZE)
		return "no huge pages of 2 MiB";

	switch (kind.pages) {
	case PAGES_SMALL:
		break;
	case PAGES_MTHP:
		if (!thp_enable_folios(MEMORY_MTHP_PAGES * host_page_size()))
			return "cannot turn mTHP on";
		break;
	case PAGES_THP:
		if (kind.store == STORE_ANON && !thp_enable_anon())
			return "cannot turn THP on";
		if (kind.store != STORE_ANON && !thp_enable_shmem())
			return "cannot turn THP on";
		break;
	case PAGES_HUGETLB:
		if (hugetlb_page_size() != MEMORY_HUGE_SIZE)
			return "no huge pages of 2 MiB";
		if (!hugetlb_provide(nr_hugetlb))
			return "cannot grow the hugetlb pool";
		break;
	}
	return NULL;
}

int memory_remap(const struct memory *memory, uint64_t offset, uint64_t size)
{
	enum memory_pages pages = memory->kind.pages;
	int flags = memory->kind.shared ? MAP_SHARED : MAP_PRIVATE;
	off_t file_offset = (off_t)offset;
	char *hva = memory->hva + offset;

	if (memory->fd < 0) {
		flags |= MAP_ANONYMOUS;
		file_offset = 0;
	}
	if (pages == PAGES_HUGETLB)
		flags |= MAP_HUGETLB;
	if (mmap(hva, size, PROT_RW, flags | MAP_FIXED, memory->fd,
		 file_offset) == MAP_FAILED)
		return fail_errno(errno,
				  "cannot map %" PRIu64
				  " bytes of guest memory",
				  size);

	/* This fails only on a kernel without THP, where it is not needed. */
	if (pages == PAGES_SMALL)
		madvise(hva, size, MADV_NOHUGEPAGE);
	else if (pages != PAGES_HUGETLB && madvise(hva, size, MADV_HUGEPAGE))
		return fail_errno(errno, "cannot ask for huge pages");
	return 0;
}

int memory_reset(const struct memory *memory)
{
	if (memory->fd >= 0 && (ftruncate(memory->fd, 0) ||
				ftruncate(memory->fd, (off_t)memory->size)))
		return fail_errno(errno, "cannot size guest memory's file");
	return memory_remap(memory, 0, memory->size);
}

static int create_file(struct memory *memory, const char *dir)
{
	unsigned int memfd_flags = MFD_CLOEXEC;

	switch (memory->kind.store) {
	case STORE_ANON:
		break;
	case STORE_MEMFD:
		if (memory->kind.pages == PAGES_HUGETLB)
			memfd_flags |= MFD_HUGETLB;
		memory->fd = memfd_create("unstall-guest", memfd_flags);
		if (memory->fd < 0)
			return fail_errno(errno,
					  "backing memfd is not available");
		break;
	case STORE_FILE:
		memory->fd = open(dir, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
		if (memory->fd < 0)
			return fail_errno(errno, "cannot create a file in %s",
					  dir);
		break;
	}
	return 0;
}

int memory_attach_file(struct memory *memory, struct memory_kind kind,
		       const char *dir)
{
	int err;

	memory->kind = kind;
	err = create_file(memory, dir);
	if (err)
		return err;
	return memory_reset(memory);
}

int memory_map_at(struct memory *memory, struct memory_kind kind,
		  const char *dir, char *hva, uint64_t size)
{
	int err;

	*memory = (struct memory){
		.kind = kind,
		.size = size,
		.nr_pages = size / host_page_size(),
		.granule = host_page_size(),
		.fd = -1,
	};
	memory->hva = hva;
	if (kind.pages == PAGES_HUGETLB)
		memory->granule = hugetlb_page_size();

	err = create_file(memory, dir);
	if (!err)
		err = memory_reset(memory);
	if (err)
		memory_free(memory);
	return err;
}

static int check_backing(enum backing_type type, uint64_t size)
{
	if (type == BACKING_HUGETLB)
		return hugetlb_check_available(size);
	if (type == BACKING_THP) {
		int err = thp_check_available();

		if (err)
			return err;
	}
	return memory_check_available(size);
}

static uint64_t backing_page_size(enum backing_type type)
{
	if (type == BACKING_HUGETLB)
		return hugetlb_page_size();
	if (type == BACKING_THP)
		return host_huge_page_size();
	return host_page_size();
}

int memory_alloc(struct memory *memory, enum backing_type type, uint64_t size)
{
	uint64_t page_size, align, reserved_size;
	char *reserved, *hva;
	int err;

	*memory = (struct memory){ .fd = -1 };
	err = check_backing(type, size);
	if (err)
		return err;
	watchdog_allow_for(size);

	page_size = backing_page_size(type);
	size = ALIGN_UP(size, page_size);
	align = host_huge_page_size();
	if (align < page_size)
		align = page_size;

	/* The guards keep the VMA from merging with a neighbour. */
	reserved_size = size + 2 * align;
	reserved = mmap(NULL, reserved_size, PROT_NONE, RESERVE_FLAGS, -1, 0);
	if (reserved == MAP_FAILED)
		return fail_errno(errno, "cannot reserve %" PRIu64 " MiB",
				  to_mib(reserved_size));
	hva = reserved + (align - (uintptr_t)reserved % align);

	err = memory_map_at(memory, backing_kinds[type], NULL, hva, size);
	if (err) {
		munmap(reserved, reserved_size);
		return err;
	}
	memory->reserved = reserved;
	memory->reserved_size = reserved_size;
	return 0;
}

void memory_free(struct memory *memory)
{
	if (!memory->hva)
		return;
	if (memory->reserved)
		munmap(memory->reserved, memory->reserved_size);
	else
		(void)mmap(memory->hva, memory->size, PROT_NONE,
			   RESERVE_FLAGS | MAP_FIXED, -1, 0);
	if (memory->fd >= 0)
		close(memory->fd);
	*memory = (struct memory){ .fd = -1 };
}

int memory_discard(const struct memory *memory, uint64_t offset, uint64_t size)
{
	if (madvise(memory->hva + offset, size, MADV_DONTNEED))
		return fail_errno(errno, "cannot discard guest memory");
	return 0;
}

int memory_protect(const struct memory *memory, uint64_t offset, uint64_t size,
		   int prot)
{
	if (mprotect(memory->hva + offset, size, prot))
		return fail_errno(errno, "cannot protect guest memory");
	return 0;
}

int memory_protect_all(const struct memory *memory, int prot)
{
	return memory_protect(memory, 0, memory->size, prot);
}

int memory_write_file(const struct memory *memory, const char *contents)
{
	uint64_t done = 0;

	while (done < memory->size) {
		ssize_t written = pwrite(memory->fd, contents + done,
					 memory->size - done, (off_t)done);

		if (written < 0)
			break;
		done += written;
	}
	if (done < memory->size || fdatasync(memory->fd))
		return fail_errno(errno, "cannot write guest memory's file");
	return 0;
}

/*
 * Direct I/O writes dirty pages back first, so it misses exactly the writes
 * that the kernel was never told of.
 */
int memory_read_file(const struct memory *memory, uint64_t offset,
		     uint64_t *word)
{
	uint64_t size = host_page_size(), within = offset % size;
	uint64_t *page = aligned_alloc(size, size);
	int err = 0;

	if (!page)
		return fail_errno(ENOMEM, "cannot read guest memory's file");
	if (memory->kind.store == STORE_FILE)
		fcntl(memory->fd, F_SETFL, O_DIRECT);
	if (pread(memory->fd, page, size, (off_t)(offset - within)) ==
	    (ssize_t)size)
		*word = page[within / sizeof(*page)];
	else
		err = fail_errno(errno, "cannot read guest memory's file");
	fcntl(memory->fd, F_SETFL, 0);
	free(page);
	return err;
}

int memory_verify(const struct memory *memory)
{
	uint64_t huge;
	int err;

	if (memory->kind.pages != PAGES_THP)
		return 0;
	err = thp_mapped_bytes(memory->hva, memory->size, &huge);
	if (err)
		return err;
	if (huge >= memory->size)
		return 0;
	fail(ENOMEM,
	     "backing thp is not available: only %" PRIu64 " of %" PRIu64
	     " MiB got huge pages",
	     to_mib(huge), to_mib(memory->size));
	hint("echo 1 > /proc/sys/vm/compact_memory, or choose a smaller --size");
	return -ENOMEM;
}

void memory_forbid_collapse(const struct memory *memory)
{
	if (memory->kind.pages == PAGES_THP)
		madvise(memory->hva, memory->size, MADV_NOHUGEPAGE);
}

/* MADV_WILLNEED on anonymous memory ends by draining its own CPU's batches. */
int memory_drain_lru_batches(void)
{
	cpu_set_t allowed, one;
	char *stack_page = (char *)&one - (uintptr_t)&one % host_page_size();

	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		return fail_errno(errno, "cannot read the CPU affinity");
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		CPU_ZERO(&one);
		CPU_SET(cpu, &one);
		if (CPU_ISSET(cpu, &allowed) &&
		    !sched_setaffinity(0, sizeof(one), &one))
			madvise(stack_page, 1, MADV_WILLNEED);
	}
	if (sched_setaffinity(0, sizeof(allowed), &allowed))
		return fail_errno(errno, "cannot restore the CPU affinity");
	return 0;
}
