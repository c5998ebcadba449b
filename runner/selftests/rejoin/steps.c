// SPDX-License-Identifier: GPL-2.0-only
#include "runner/selftests/rejoin/steps.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "runner/harness/watchdog.h"
#include "runner/host/pagemap.h"
#include "runner/host/uffd.h"

#ifndef PAGE_IS_HUGE
#define PAGE_IS_HUGE (1 << 6)
#endif

#define PAGEMAP "/proc/self/pagemap"
#define POLL_US 10000

int count_huge_bytes(const void *hva, uint64_t size, uint64_t *bytes)
{
	struct page_region runs[64];
	struct pm_scan_arg scan = {
		.size = sizeof(scan),
		.start = (uintptr_t)hva,
		.end = (uintptr_t)hva + size,
		.vec = (uintptr_t)runs,
		.vec_len = ARRAY_SIZE(runs),
		.category_mask = PAGE_IS_HUGE,
		.return_mask = PAGE_IS_HUGE,
	};
	int err = 0, fd = open(PAGEMAP, O_RDONLY | O_CLOEXEC);

	*bytes = 0;
	if (fd < 0)
		return fail_errno(errno, "cannot open " PAGEMAP);
	for (; !err && scan.start < scan.end; scan.start = scan.walk_end) {
		int nr = ioctl(fd, PAGEMAP_SCAN, &scan);

		if (nr < 0)
			err = fail_errno(errno, "PAGEMAP_SCAN failed");
		for (int i = 0; i < nr; i++)
			*bytes += runs[i].end - runs[i].start;
	}
	close(fd);
	return err;
}

int await_huge(const void *hva, uint64_t size, uint64_t timeout_ms)
{
	uint64_t deadline = now_ns() + timeout_ms * NSEC_PER_MSEC;

	watchdog_expect(timeout_ms);
	for (;;) {
		uint64_t bytes;
		int err = count_huge_bytes(hva, size, &bytes);

		if (err || bytes == size || now_ns() > deadline)
			return err;
		usleep(POLL_US);
	}
}

int populate_huge(struct rig *rig)
{
	uint64_t bytes;
	int err;

	err = rig_sweep(rig, SWEEP_WRITE | SWEEP_BODY);
	if (err)
		return err;
	err = count_huge_bytes(rig->ram.hva, rig->ram.size, &bytes);
	if (err || bytes == rig->ram.size)
		return err;

	fail(ENOMEM, "only %" PRIu64 " of %" PRIu64 " MiB got huge pages",
	     to_mib(bytes), to_mib(rig->ram.size));
	if (rig->ram.kind.store == STORE_MEMFD)
		hint("echo advise > " THP_DIR "/shmem_enabled");
	return -ENOMEM;
}

int release_every(int uffd, const struct memory *ram, uint64_t step)
{
	for (uint64_t at = 0; at < ram->size; at += step) {
		int err = uffd_unprotect(uffd, ram->hva + at, host_page_size());

		if (err)
			return err;
		watchdog_feed();
	}
	return 0;
}

int unregister_ram(int uffd, const struct memory *ram)
{
	struct uffdio_range range = { (uintptr_t)ram->hva, ram->size };

	if (ioctl(uffd, UFFDIO_UNREGISTER, &range))
		return fail_errno(errno, "UFFDIO_UNREGISTER failed");
	return 0;
}

int read_frames(const struct memory *ram, uint64_t **frames)
{
	*frames = calloc(ram->nr_pages, sizeof(**frames));
	if (!*frames)
		return fail_errno(ENOMEM, "cannot list the page frames");
	return pagemap_read(ram->hva, ram->nr_pages, *frames);
}

int count_moved(const struct memory *ram, const uint64_t *frames, double *nr)
{
	uint64_t *now;
	int err = read_frames(ram, &now);

	*nr = frames[0] & PAGEMAP_PFN ? 0 : NAN;
	for (uint64_t page = 0; !err && page < ram->nr_pages; page++) {
		if ((now[page] ^ frames[page]) & PAGEMAP_PFN)
			(*nr)++;
	}
	free(now);
	return err;
}
