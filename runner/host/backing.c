// SPDX-License-Identifier: GPL-2.0-only
#include "runner/host/backing.h"

#include <errno.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runner/harness/compat.h"
#include "runner/host/knob.h"
#include "runner/harness/watchdog.h"

#define MEMINFO "/proc/meminfo"
#define THP_DIR "/sys/kernel/mm/transparent_hugepage"

const char *const backing_names[] = {
	[BACKING_ANON] = "anon",
	[BACKING_THP] = "thp",
	[BACKING_MEMFD] = "memfd",
	[BACKING_HUGETLB] = "hugetlb",
	NULL,
};

static uint64_t to_mib(uint64_t bytes)
{
	return bytes / MIB;
}

uint64_t host_huge_page_size(void)
{
	uint64_t size, page_size = host_page_size();

	if (!knob_read_u64(THP_DIR "/hpage_pmd_size", &size))
		return size;
	return page_size / sizeof(uint64_t) * page_size;
}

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

static int check_thp(void)
{
	if (knob_contains(THP_DIR "/enabled", "[always]") ||
	    knob_contains(THP_DIR "/enabled", "[madvise]"))
		return 0;
	fail(ENOTSUP,
	     "backing thp is not available: transparent huge pages are off");
	hint("echo madvise > " THP_DIR "/enabled");
	return -ENOTSUP;
}

static int check_hugetlb(uint64_t size, uint64_t *page_size)
{
	uint64_t nr_free, nr_promised, needed;

	if (knob_read_field(MEMINFO, "Hugepagesize", page_size) ||
	    knob_read_field(MEMINFO, "HugePages_Free", &nr_free) ||
	    knob_read_field(MEMINFO, "HugePages_Rsvd", &nr_promised) ||
	    !*page_size)
		return fail(
			ENOTSUP,
			"backing hugetlb is not available: this kernel has no hugetlb pages");

	needed = size / *page_size + (size % *page_size != 0);
	if (needed <= nr_free - nr_promised)
		return 0;
	fail(ENOMEM,
	     "backing hugetlb is not available: it needs %" PRIu64
	     " huge pages, and %" PRIu64 " are free",
	     needed, nr_free - nr_promised);
	hint("raise /proc/sys/vm/nr_hugepages");
	return -ENOMEM;
}

int backing_discard(const struct backing *backing, uint64_t offset,
		    uint64_t size)
{
	if (madvise(backing->hva + offset, size, MADV_DONTNEED))
		return fail_errno(errno, "cannot discard guest memory");
	return 0;
}

int backing_remap(const struct backing *backing, uint64_t offset, uint64_t size)
{
	static const int flags[] = {
		[BACKING_ANON] = MAP_PRIVATE | MAP_ANONYMOUS,
		[BACKING_THP] = MAP_PRIVATE | MAP_ANONYMOUS,
		[BACKING_MEMFD] = MAP_SHARED,
		[BACKING_HUGETLB] = MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB,
	};
	char *hva = backing->hva + offset;

	if (mmap(hva, size, PROT_READ | PROT_WRITE,
		 flags[backing->type] | MAP_FIXED, backing->fd,
		 (off_t)offset) == MAP_FAILED)
		return fail_errno(errno, "cannot map %" PRIu64 " MiB of %s",
				  to_mib(size), backing_names[backing->type]);

	/* Without THP in the kernel there is nothing to opt out of. */
	if (backing->type != BACKING_THP)
		madvise(hva, size, MADV_NOHUGEPAGE);
	else if (madvise(hva, size, MADV_HUGEPAGE))
		return fail_errno(errno, "cannot ask for huge pages");
	return 0;
}

static int map_backing(struct backing *backing)
{
	if (backing->fd >= 0 && (ftruncate(backing->fd, 0) ||
				 ftruncate(backing->fd, (off_t)backing->size)))
		return fail_errno(errno, "cannot size the memfd");
	return backing_remap(backing, 0, backing->size);
}

/* The guards keep the VMA from merging with a neighbour. */
static int reserve_addresses(struct backing *backing, uint64_t align)
{
	uint64_t size = backing->size + 2 * align;
	char *start = mmap(NULL, size, PROT_NONE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (start == MAP_FAILED)
		return fail_errno(errno, "cannot reserve %" PRIu64 " MiB",
				  to_mib(size));
	backing->reserved = start;
	backing->reserved_size = size;
	backing->hva = start + (align - (uintptr_t)start % align);
	return 0;
}

int backing_alloc(struct backing *backing, enum backing_type type,
		  uint64_t size)
{
	uint64_t align = host_huge_page_size(), unit = host_page_size();
	int err;

	*backing = (struct backing){ .type = type, .granule = unit, .fd = -1 };
	if (type == BACKING_HUGETLB) {
		err = check_hugetlb(size, &backing->granule);
		unit = backing->granule;
	} else if (type == BACKING_THP) {
		err = check_thp() ?: memory_check_available(size);
		unit = align;
	} else {
		err = memory_check_available(size);
	}
	if (err)
		return err;

	watchdog_allow_for(size);
	backing->size = ALIGN_UP(size, unit);
	backing->nr_pages = backing->size / host_page_size();
	err = reserve_addresses(backing, unit > align ? unit : align);
	if (!err && type == BACKING_MEMFD) {
		backing->fd = memfd_create("unstall-guest", MFD_CLOEXEC);
		if (backing->fd < 0)
			err = fail_errno(errno,
					 "backing memfd is not available");
	}
	if (!err)
		err = map_backing(backing);
	if (err)
		backing_free(backing);
	return err;
}

void backing_free(struct backing *backing)
{
	if (!backing->reserved)
		return;
	munmap(backing->reserved, backing->reserved_size);
	if (backing->fd >= 0)
		close(backing->fd);
	*backing = (struct backing){ .fd = -1 };
}

int backing_reset(struct backing *backing)
{
	return map_backing(backing);
}

int memory_protect(void *hva, uint64_t size, int prot)
{
	if (mprotect(hva, size, prot))
		return fail_errno(errno, "cannot protect guest memory");
	return 0;
}

int backing_protect(const struct backing *backing, int prot)
{
	return memory_protect(backing->hva, backing->size, prot);
}

int memory_thp_bytes(const void *hva, uint64_t size, uint64_t *bytes)
{
	static const char key[] = "AnonHugePages:";
	FILE *file = fopen("/proc/self/smaps", "re");
	bool inside = false;
	size_t line_size = 0;
	char *line = NULL;

	*bytes = 0;
	if (!file)
		return fail_errno(errno, "cannot open /proc/self/smaps");
	while (getline(&line, &line_size, file) > 0) {
		char *end;
		uint64_t start = strtoull(line, &end, 16);

		if (*end == '-')
			inside = start - (uintptr_t)hva < size;
		else if (inside && !strncmp(line, key, strlen(key)))
			*bytes += strtoull(line + strlen(key), NULL, 10) * KIB;
	}
	free(line);
	fclose(file);
	return 0;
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

int backing_verify(const struct backing *backing)
{
	uint64_t huge;
	int err;

	if (backing->type != BACKING_THP)
		return 0;
	err = memory_thp_bytes(backing->hva, backing->size, &huge);
	if (err || huge >= backing->size)
		return err;
	fail(ENOMEM,
	     "backing thp is not available: only %" PRIu64 " of %" PRIu64
	     " MiB got huge pages",
	     to_mib(huge), to_mib(backing->size));
	hint("echo 1 > /proc/sys/vm/compact_memory, or choose a smaller --size");
	return -ENOMEM;
}

void backing_forbid_collapse(const struct backing *backing)
{
	if (backing->type == BACKING_THP)
		madvise(backing->hva, backing->size, MADV_NOHUGEPAGE);
}
