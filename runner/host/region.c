// SPDX-License-Identifier: GPL-2.0-only
#include "runner/host/region.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "runner/host/backing.h"
#include "runner/harness/compat.h"
#include "runner/host/knob.h"
#include "runner/host/thp.h"

#define THP_DIR "/sys/kernel/mm/transparent_hugepage"
#define HUGETLB_POOL "/proc/sys/vm/nr_hugepages"
#define MEMINFO "/proc/meminfo"

static bool select_policy(const char *path, const char *policy)
{
	if (knob_contains(path, "[always]") || knob_contains(path, "advise]"))
		return true;
	return !access(path, W_OK) && !thp_set_policy(path, policy);
}

static const char *enable_mthp(void)
{
	char path[128];

	snprintf(path, sizeof(path), THP_DIR "/hugepages-%llukB/enabled",
		 REGION_MTHP_PAGES * host_page_size() / KIB);
	return select_policy(path, "madvise") ? NULL : "cannot turn mTHP on";
}

static const char *enable_thp(enum region_store store)
{
	bool on = store == STORE_ANON ?
			  select_policy(THP_DIR "/enabled", "madvise") :
			  select_policy(THP_DIR "/shmem_enabled", "advise");

	return on ? NULL : "cannot turn THP on";
}

static bool hugetlb_has_free(uint64_t nr_pages)
{
	uint64_t nr_free;

	return !knob_read_field(MEMINFO, "HugePages_Free", &nr_free) &&
	       nr_free >= nr_pages;
}

static const char *enable_hugetlb(uint64_t nr_pages)
{
	uint64_t size, total;

	if (knob_read_field(MEMINFO, "Hugepagesize", &size) ||
	    size != REGION_HUGE_SIZE)
		return "no huge pages of 2 MiB";
	if (hugetlb_has_free(nr_pages))
		return NULL;
	if (access(HUGETLB_POOL, W_OK) || knob_read_u64(HUGETLB_POOL, &total) ||
	    knob_set(HUGETLB_POOL, "%" PRIu64, total + nr_pages) ||
	    !hugetlb_has_free(nr_pages))
		return "cannot grow the hugetlb pool";
	return NULL;
}

const char *region_enable(struct region_kind kind, const char *dir,
			  uint64_t nr_hugetlb)
{
	if (kind.store == STORE_FILE && !dir)
		return "no --dir for files";

	if (kind.pages >= PAGES_THP &&
	    host_huge_page_size() != REGION_HUGE_SIZE)
		return "no huge pages of 2 MiB";

	switch (kind.pages) {
	case PAGES_MTHP:
		return enable_mthp();
	case PAGES_THP:
		return enable_thp(kind.store);
	case PAGES_HUGETLB:
		return enable_hugetlb(nr_hugetlb);
	default:
		return NULL;
	}
}

static int create_file(struct region *region, const char *dir)
{
	bool hugetlb = region->kind.pages == PAGES_HUGETLB;

	if (region->kind.store == STORE_ANON)
		return 0;
	if (region->kind.store == STORE_FILE) {
		region->fd = open(dir, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	} else {
		dir = "memory";
		region->fd =
			memfd_create("unstall-guest",
				     MFD_CLOEXEC | (hugetlb ? MFD_HUGETLB : 0));
	}
	if (region->fd < 0 || ftruncate(region->fd, (off_t)region->size))
		return fail_errno(errno, "cannot create a file in %s", dir);
	return 0;
}

int region_open(struct region *region, struct region_kind kind, const char *dir,
		char *hva, uint64_t size)
{
	int err;

	*region = (struct region){ .kind = kind, .size = size, .fd = -1 };
	region->hva = hva;
	region->granule = kind.pages == PAGES_HUGETLB ? REGION_HUGE_SIZE :
							host_page_size();
	err = create_file(region, dir) ?: region_remap(region, 0, size);
	if (err)
		region_close(region);
	return err;
}

int region_remap(const struct region *region, uint64_t offset, uint64_t size)
{
	enum region_pages pages = region->kind.pages;
	int flags = region->kind.shared ? MAP_SHARED : MAP_PRIVATE;
	char *hva = region->hva + offset;

	if (region->fd < 0)
		flags |= MAP_ANONYMOUS;
	if (pages == PAGES_HUGETLB)
		flags |= MAP_HUGETLB;
	if (mmap(hva, size, PROT_READ | PROT_WRITE, flags | MAP_FIXED,
		 region->fd, region->fd < 0 ? 0 : (off_t)offset) == MAP_FAILED)
		return fail_errno(errno, "cannot map guest memory");

	/* Without THP in the kernel there is nothing to opt out of. */
	if (pages == PAGES_SMALL)
		madvise(hva, size, MADV_NOHUGEPAGE);
	else if (pages != PAGES_HUGETLB && madvise(hva, size, MADV_HUGEPAGE))
		return fail_errno(errno, "cannot ask for huge pages");
	return 0;
}

int region_protect(const struct region *region, uint64_t offset, uint64_t size,
		   int prot)
{
	return memory_protect(region->hva + offset, size, prot);
}

/*
 * Direct I/O writes dirty pages back first, so it misses exactly the writes
 * that the kernel was never told of.
 */
int region_read_file(const struct region *region, uint64_t offset,
		     uint64_t *word)
{
	uint64_t size = host_page_size(), within = offset % size;
	uint64_t *page = aligned_alloc(size, size);
	int err = 0;

	if (!page)
		return fail_errno(ENOMEM, "cannot read guest memory's file");
	if (region->kind.store == STORE_FILE)
		fcntl(region->fd, F_SETFL, O_DIRECT);
	if (pread(region->fd, page, size, (off_t)(offset - within)) ==
	    (ssize_t)size)
		*word = page[within / sizeof(*page)];
	else
		err = fail_errno(errno, "cannot read guest memory's file");
	fcntl(region->fd, F_SETFL, 0);
	free(page);
	return err;
}

void region_close(struct region *region)
{
	if (!region->hva)
		return;
	(void)mmap(region->hva, region->size, PROT_NONE,
		   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1,
		   0);
	if (region->fd >= 0)
		close(region->fd);
	region->hva = NULL;
}
