/* SPDX-License-Identifier: GPL-2.0-only */
/* Transparent huge pages: the host's policies, and what they have given us. */
#ifndef RUNNER_HOST_THP_H
#define RUNNER_HOST_THP_H

#include "runner/harness/util.h"

#define THP_DIR "/sys/kernel/mm/transparent_hugepage"

/* What a PMD maps. */
uint64_t host_huge_page_size(void);

/* Fails unless anonymous memory can ask for huge pages. */
int thp_check_available(void);

/*
 * Let MADV_HUGEPAGE have its effect until the run ends, if it does not already.
 * Each returns whether it has.
 */
bool thp_enable_anon(void);
bool thp_enable_shmem(void);
bool thp_enable_folios(uint64_t folio_size);

/* "never", "madvise" and so on, for one size, until the run ends. */
int thp_set_folio_policy(uint64_t folio_size, const char *policy);
/* One of the host's statistics for that size, such as "nr_anon". */
int thp_read_folio_stat(uint64_t folio_size, const char *name, uint64_t *value);

/* How much of a range of anonymous or shared memory PMDs map. */
int thp_mapped_bytes(const void *hva, uint64_t size, uint64_t *bytes);

#endif
