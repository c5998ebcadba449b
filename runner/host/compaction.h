/* SPDX-License-Identifier: GPL-2.0-only */
/* Compacting the host's memory, and giving that something to do. */
#ifndef RUNNER_HOST_COMPACTION_H
#define RUNNER_HOST_COMPACTION_H

#include "runner/harness/util.h"

#define COMPACT_MEMORY "/proc/sys/vm/compact_memory"
#define PER_CPU_FRACTION "/proc/sys/vm/percpu_pagelist_high_fraction"

bool compaction_usable(void);
/*
 * Compaction cannot see the free pages that each CPU keeps for itself. Let it
 * keep as few as possible, until the run ends.
 */
int compaction_expose_free_pages(void);
/* All of the host's memory. Returns once that is done. */
int compaction_run(void);

/*
 * Compact what the host has now, then populate @pages, in that order, with
 * free pages between them. The next compaction moves many of them.
 */
int compaction_fragment(void *const *pages, uint64_t nr_pages);

#endif
