/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Finding written pages without stopping the writer. A bitmap has a bit for
 * each host page from @hva on; bits are only ever set.
 */
#ifndef RUNNER_HOST_WRITTEN_H
#define RUNNER_HOST_WRITTEN_H

#include "runner/host/uffd.h"

/* PAGEMAP_SCAN needs its range registered with such a userfaultfd. */
#define SCAN_UFFD_FEATURES (UFFD_FEATURE_WP_ASYNC | UFFD_FEATURE_WP_UNPOPULATED)

/* With @rearm, also write-protect them. Returns the number of system calls. */
int scan_written(const void *hva, uint64_t size, bool rearm, uint64_t *bitmap);

bool soft_dirty_supported(void);
/* For the whole process. */
int soft_dirty_clear(void);
int soft_dirty_read(const void *hva, uint64_t size, uint64_t *bitmap);

#endif
