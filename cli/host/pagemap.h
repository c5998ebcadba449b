/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_PAGEMAP_H
#define UNSTALL_PAGEMAP_H

#include "cli/host/ram.h"

#define PAGEMAP_PRESENT (1ULL << 63)
#define PAGEMAP_SWAPPED (1ULL << 62)
#define PAGEMAP_FILE (1ULL << 61)
#define PAGEMAP_EXCLUSIVE (1ULL << 56)
#define PAGEMAP_PFN ((1ULL << 55) - 1)

/* Returns 0 to go on, or -errno. */
typedef int pagemap_fn(void *context, uint64_t address, uint64_t entry);

/*
 * Calls @visit for each page of @ram, in order. Returns -EINPROGRESS if the VMM
 * keeps its mmap lock from us for @patience_ns.
 */
int pagemap_walk(pid_t pid, const struct ram *ram, uint64_t patience_ns,
		 pagemap_fn *visit, void *context);

#endif
