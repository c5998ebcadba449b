// SPDX-License-Identifier: GPL-2.0-only
/* The stalls that a VMM sets off, which no setting of a stock host can end. */
#include "cli/check/authors.h"

#include "cli/util/text.h"
#include "cli/util/util.h"

static const struct {
	const char *stall, *advice;
} table[] = {
	{ "release",
	  "find a guest's writes with KVM's dirty log, as migration does, and not with userfaultfd, soft-dirty bits or mprotect()" },
	{ "protect",
	  "write-protect only the memory that must not change, and as seldom as you can" },
	{ "huge-split",
	  "protect, discard and remap guest RAM in whole huge pages" },
	{ "vma-split",
	  "give pages back with MADV_DONTNEED, and not with mmap(MAP_FIXED)" },
	{ "restore",
	  "restore guest RAM onto huge pages, which one fault maps whole" },
	{ "retry",
	  "discard memory in few large calls, and not a page at a time" },
	{ "retry-lock",
	  "invalidate less often while vCPUs fault, as for retry" },
};

const char *authors_advice(const char *stall)
{
	for (size_t i = 0; i < ARRAY_SIZE(table); i++)
		if (text_equal(stall, table[i].stall))
			return table[i].advice;
	return NULL;
}
