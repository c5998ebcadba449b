/* SPDX-License-Identifier: GPL-2.0-only */
/* Write protection and demand paging through userfaultfd. */
#ifndef RUNNER_HOST_UFFD_H
#define RUNNER_HOST_UFFD_H

#include "runner/harness/compat.h"
#include "runner/host/memory.h"

/* Quiet. Whether the kernel has uffd-wp and these UFFD_FEATURE_* bits. */
bool uffd_supported(uint64_t features);

/*
 * Returns a descriptor. Shared memory and hugetlb need the feature
 * UFFD_FEATURE_WP_HUGETLBFS_SHMEM. Closing it wakes every blocked writer.
 */
int uffd_open(uint64_t features);
/* Open one with the features that @ram needs too, and register all of it. */
int uffd_open_for(const struct memory *ram, uint64_t features);
/* Quiet. Instead, hold every fault on a missing page of this range. */
int uffd_open_missing(void *hva, uint64_t size);

/* Hold every fault on @ram: a minor one if it is a memfd, else a missing page. */
int uffd_open_paging(const struct memory *ram);

int uffd_register(int uffd, void *hva, uint64_t size);
int uffd_protect(int uffd, void *hva, uint64_t size);
/* Also wakes the writers that wait in the range. */
int uffd_unprotect(int uffd, void *hva, uint64_t size);

/* Two ways to supply pages. Each wakes those who wait for them. */
int uffd_copy(int uffd, void *hva, const void *from, uint64_t size);
int uffd_continue(int uffd, void *hva, uint64_t size);

/* Returns 1 and the page of a blocked access, or 0 after @timeout_ms. */
int uffd_next_fault(int uffd, int timeout_ms, char **hva);

#endif
