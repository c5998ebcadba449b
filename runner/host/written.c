// SPDX-License-Identifier: GPL-2.0-only
#include "runner/host/written.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "runner/harness/bitmap.h"
#include "runner/host/knob.h"

#define PAGEMAP "/proc/self/pagemap"
#define ENTRY_SOFT_DIRTY (1ULL << 55)
#define CLEAR_REFS_SOFT_DIRTY "4"
#define BATCH 512

static int open_pagemap(void)
{
	int fd = open(PAGEMAP, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return fail_errno(errno, "cannot open " PAGEMAP);
	return fd;
}

static void mark_run(uint64_t *bitmap, const void *base,
		     const struct page_region *run)
{
	uint64_t page_size = host_page_size();

	for (uint64_t hva = run->start; hva < run->end; hva += page_size)
		bitmap_set(bitmap, (hva - (uintptr_t)base) / page_size);
}

int scan_written(const void *hva, uint64_t size, bool rearm, uint64_t *bitmap)
{
	struct page_region runs[BATCH];
	struct pm_scan_arg scan = {
		.size = sizeof(scan),
		.flags = PM_SCAN_CHECK_WPASYNC,
		.start = (uintptr_t)hva,
		.end = (uintptr_t)hva + size,
		.vec = (uintptr_t)runs,
		.vec_len = ARRAY_SIZE(runs),
		.category_mask = PAGE_IS_WRITTEN,
		.return_mask = PAGE_IS_WRITTEN,
	};
	int ret = 0, fd = open_pagemap();

	if (fd < 0)
		return fd;
	if (rearm)
		scan.flags |= PM_SCAN_WP_MATCHING;
	for (; scan.start < scan.end; scan.start = scan.walk_end) {
		int nr = ioctl(fd, PAGEMAP_SCAN, &scan);

		if (nr < 0) {
			ret = fail_errno(errno, "PAGEMAP_SCAN failed");
			break;
		}
		ret++;
		for (int i = 0; i < nr; i++)
			mark_run(bitmap, hva, &runs[i]);
	}
	close(fd);
	return ret;
}

/* Where the bit exists, a page that was just written has it. */
bool soft_dirty_supported(void)
{
	volatile uint64_t written = 1;
	uint64_t bitmap = 0;

	return !soft_dirty_read((const void *)&written, host_page_size(),
				&bitmap) &&
	       bitmap;
}

int soft_dirty_clear(void)
{
	int err = knob_write("/proc/self/clear_refs", CLEAR_REFS_SOFT_DIRTY);

	if (err)
		return fail_errno(-err, "cannot clear the soft-dirty bits");
	return 0;
}

int soft_dirty_read(const void *hva, uint64_t size, uint64_t *bitmap)
{
	uint64_t first = (uintptr_t)hva / host_page_size();
	uint64_t entries[BATCH], left = size / host_page_size();
	int err = 0, fd = open_pagemap();

	if (fd < 0)
		return fd;
	for (uint64_t page = 0; !err && left; page++, left--) {
		size_t bytes = (left < BATCH ? left : BATCH) * sizeof(*entries);
		off_t offset = (off_t)((first + page) * sizeof(*entries));

		if (page % BATCH == 0 &&
		    pread(fd, entries, bytes, offset) != (ssize_t)bytes)
			err = fail_errno(errno, "cannot read " PAGEMAP);
		else if (entries[page % BATCH] & ENTRY_SOFT_DIRTY)
			bitmap_set(bitmap, page);
	}
	close(fd);
	return err;
}
