// SPDX-License-Identifier: GPL-2.0-only
/* Reads a VMM's page map, holding its mmap lock for one page table at a time. */
#include "cli/host/pagemap.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <unistd.h>

#include "cli/host/files.h"

#define BATCH 2048

struct walk {
	int fd;
	uint64_t patience_ns;
	pagemap_fn *visit;
	void *context;
};

static int visit_entries(const struct walk *walk, struct peek *peek,
			 uint64_t address)
{
	const uint64_t page_size = getpagesize();
	uint64_t entries[BATCH];
	ssize_t size;

	while ((size = peek_read(peek, entries, sizeof(entries),
				 walk->patience_ns)) > 0) {
		for (size_t i = 0; i < size / sizeof(*entries); i++) {
			int err =
				walk->visit(walk->context, address, entries[i]);

			if (err)
				return err;
			address += page_size;
		}
	}
	return size;
}

static int walk_range(const struct walk *walk, struct range range)
{
	uint64_t first = range.start / getpagesize();
	uint64_t nr = howmany(range.end, getpagesize()) - first;
	struct peek peek = {};
	int err;

	if (lseek(walk->fd, first * sizeof(uint64_t), SEEK_SET) < 0)
		return -errno;
	err = peek_start(&peek, walk->fd, nr * sizeof(uint64_t));
	if (!err)
		err = visit_entries(walk, &peek, range.start);
	peek_stop(&peek);
	return err;
}

int pagemap_walk(pid_t pid, const struct ram *ram, uint64_t patience_ns,
		 pagemap_fn *visit, void *context)
{
	struct walk walk = {
		.fd = host_open(O_RDONLY, "/proc/%d/pagemap", pid),
		.patience_ns = patience_ns,
		.visit = visit,
		.context = context,
	};
	int err = 0;

	if (walk.fd < 0)
		return -errno;
	for (size_t i = 0; !err && i < ram->nr; i++)
		err = walk_range(&walk, ram->ranges[i]);
	close(walk.fd);
	return err;
}
