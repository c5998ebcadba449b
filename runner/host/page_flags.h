/* SPDX-License-Identifier: GPL-2.0-only */
/* The state of a page frame, as /proc/kpageflags shows it. */
#ifndef RUNNER_HOST_PAGE_FLAGS_H
#define RUNNER_HOST_PAGE_FLAGS_H

#include <linux/kernel-page-flags.h>

#include "runner/harness/util.h"

#define PAGE_FLAG(name) (1ULL << KPF_##name)

bool page_flags_usable(void);
int page_flags_read(uint64_t pfn, uint64_t *flags);

#endif
