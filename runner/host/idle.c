// SPDX-License-Identifier: GPL-2.0-only
#include "runner/host/idle.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define IDLE_BITMAP "/sys/kernel/mm/page_idle/bitmap"

bool idle_usable(void)
{
	return !access(IDLE_BITMAP, R_OK | W_OK);
}

int idle_open(void)
{
	int fd = open(IDLE_BITMAP, O_RDWR | O_CLOEXEC);

	if (fd < 0)
		return fail_errno(errno, "cannot open " IDLE_BITMAP);
	return fd;
}

static off_t word_offset(uint64_t pfn)
{
	return (off_t)(pfn / 64 * sizeof(uint64_t));
}

static uint64_t bit_in_word(uint64_t pfn)
{
	return 1ULL << (pfn % 64);
}

int idle_mark(int fd, uint64_t pfn)
{
	uint64_t word = bit_in_word(pfn);

	/* In the bitmap's last, partial word, a write that works returns 0. */
	if (pwrite(fd, &word, sizeof(word), word_offset(pfn)) < 0)
		return fail_errno(errno, "cannot write " IDLE_BITMAP);
	return 0;
}

int idle_test(int fd, uint64_t pfn, bool *idle)
{
	uint64_t word;
	ssize_t size = pread(fd, &word, sizeof(word), word_offset(pfn));

	*idle = false;
	if (size < 0)
		return fail_errno(errno, "cannot read " IDLE_BITMAP);
	if (size != sizeof(word))
		return fail(ENXIO, "a page lies past the end of " IDLE_BITMAP);
	*idle = word & bit_in_word(pfn);
	return 0;
}
