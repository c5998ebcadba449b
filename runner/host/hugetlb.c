// SPDX-License-Identifier: GPL-2.0-only
#include "runner/host/hugetlb.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "runner/host/knob.h"

uint64_t hugetlb_page_size(void)
{
	return meminfo_or_zero("Hugepagesize");
}

uint64_t hugetlb_nr_free(void)
{
	return meminfo_or_zero("HugePages_Free");
}

int hugetlb_check_available(uint64_t size)
{
	uint64_t page_size = hugetlb_page_size(), nr_needed, nr_available;

	if (!page_size)
		return fail(
			ENOTSUP,
			"backing hugetlb is not available: this kernel has no hugetlb pages");

	nr_needed = size / page_size;
	if (size % page_size)
		nr_needed++;
	nr_available = hugetlb_nr_free() - meminfo_or_zero("HugePages_Rsvd");
	if (nr_needed <= nr_available)
		return 0;
	fail(ENOMEM,
	     "backing hugetlb is not available: it needs %" PRIu64
	     " huge pages, and %" PRIu64 " are free",
	     nr_needed, nr_available);
	hint("raise " HUGETLB_POOL);
	return -ENOMEM;
}

bool hugetlb_provide(uint64_t nr_pages)
{
	uint64_t total;

	if (hugetlb_nr_free() >= nr_pages)
		return true;
	if (access(HUGETLB_POOL, W_OK) || knob_read_u64(HUGETLB_POOL, &total) ||
	    knob_set(HUGETLB_POOL, "%" PRIu64, total + nr_pages))
		return false;
	return hugetlb_nr_free() >= nr_pages;
}
