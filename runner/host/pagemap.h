/* SPDX-License-Identifier: GPL-2.0-only */
/* What the host's page tables hold for this process. */
#ifndef RUNNER_HOST_PAGEMAP_H
#define RUNNER_HOST_PAGEMAP_H

#include "runner/harness/util.h"

#define PAGEMAP_PRESENT (1ULL << 63)
#define PAGEMAP_SWAPPED (1ULL << 62)
#define PAGEMAP_EXCLUSIVE (1ULL << 56)
#define PAGEMAP_PFN ((1ULL << 55) - 1) /* reads as 0 except for root */

/* Unlike mincore(), this does not count a page in the swap cache as present. */
int pagemap_read(const void *hva, uint64_t nr_pages, uint64_t *entries);
/* Count the pages that are mapped here and somewhere else too. */
int pagemap_count_shared(const void *hva, uint64_t nr_pages, uint64_t *count);

#endif
