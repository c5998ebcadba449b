/* SPDX-License-Identifier: GPL-2.0-only */
/* The host's pool of hugetlb pages of the default size. */
#ifndef RUNNER_HOST_HUGETLB_H
#define RUNNER_HOST_HUGETLB_H

#include "runner/harness/util.h"

#define HUGETLB_POOL "/proc/sys/vm/nr_hugepages"

/* Quiet. Both return 0 on a kernel without hugetlb. */
uint64_t hugetlb_page_size(void);
uint64_t hugetlb_nr_free(void);

/* Fails, naming both amounts, unless the pool can supply @size bytes. */
int hugetlb_check_available(uint64_t size);

/* Whether @nr_pages are free, after growing the pool for the run if need be. */
bool hugetlb_provide(uint64_t nr_pages);

#endif
