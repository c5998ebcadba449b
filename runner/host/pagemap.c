// SPDX-License-Identifier: GPL-2.0-only
#include "runner/host/pagemap.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#define PAGEMAP "/proc/self/pagemap"

int pagemap_read(const void *hva, uint64_t nr_pages, uint64_t *entries)
{
	uint64_t first = (uintptr_t)hva / host_page_size();
	int err = 0, fd = open(PAGEMAP, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return fail_errno(errno, "cannot open " PAGEMAP);
	for (uint64_t done = 0; !err && done < nr_pages;) {
		ssize_t got = pread(fd, entries + done,
				    (nr_pages - done) * sizeof(*entries),
				    (off_t)((first + done) * sizeof(*entries)));

		if (got > 0)
			done += got / sizeof(*entries);
		else if (got < 0)
			err = fail_errno(errno, "cannot read " PAGEMAP);
		else
			err = fail(EIO, PAGEMAP " ends early");
	}
	close(fd);
	return err;
}

int pagemap_count_shared(const void *hva, uint64_t nr_pages, uint64_t *count)
{
	uint64_t *entries = calloc(nr_pages, sizeof(*entries));
	int err;

	*count = 0;
	if (!entries)
		return fail_errno(ENOMEM, "cannot read the pagemap");
	err = pagemap_read(hva, nr_pages, entries);
	for (uint64_t i = 0; !err && i < nr_pages; i++)
		*count += (entries[i] & PAGEMAP_PRESENT) &&
			  !(entries[i] & PAGEMAP_EXCLUSIVE);
	free(entries);
	return err;
}
