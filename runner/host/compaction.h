/* SPDX-License-Identifier: GPL-2.0-only */
/* Compacting the host's memory, and giving that something to do. */
#ifndef RUNNER_HOST_COMPACTION_H
#define RUNNER_HOST_COMPACTION_H

#include "runner/harness/util.h"

bool compaction_usable(void);
/* All of the host's memory. Returns once that is done. */
int compaction_run(void);

/*
 * Compact what the host has now, then populate @pages, in that order, with a
 * free page beside each. The next compaction moves about half of them.
 */
int compaction_fragment(void *const *pages, uint64_t nr_pages);

#endif
