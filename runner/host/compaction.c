// SPDX-License-Identifier: GPL-2.0-only
#include "runner/host/compaction.h"

#include <limits.h>
#include <sys/param.h>
#include <unistd.h>

#include "runner/host/knob.h"
#include "runner/host/memory.h"

/* Compaction stops where its two scanners meet, so it needs several blocks. */
#define MIN_SPACERS 4096

bool compaction_usable(void)
{
	return !access(COMPACT_MEMORY, W_OK);
}

int compaction_expose_free_pages(void)
{
	return knob_set(PER_CPU_FRACTION, "%d", INT_MAX);
}

int compaction_run(void)
{
	int err = knob_write(COMPACT_MEMORY, "1");

	if (err)
		return fail_errno(-err, "cannot compact memory");
	return 0;
}

/* Compaction moves pages only into blocks that are already partly in use. */
int compaction_fragment(void *const *pages, uint64_t nr_pages)
{
	uint64_t page_size = host_page_size();
	uint64_t each = MAX(1, MIN_SPACERS / nr_pages) * page_size;
	struct memory spacers;
	int err = compaction_run();

	if (err)
		return err;
	err = memory_alloc(&spacers, BACKING_ANON, nr_pages * each);
	if (err)
		return err;
	for (uint64_t i = 0; i < nr_pages; i++) {
		*(volatile char *)pages[i] = 1;
		for (uint64_t at = 0; at < each; at += page_size)
			*(volatile char *)(spacers.hva + i * each + at) = 1;
	}
	memory_free(&spacers);
	return 0;
}
