/* SPDX-License-Identifier: GPL-2.0-only */
/* The host's swap space. */
#ifndef RUNNER_HOST_SWAP_H
#define RUNNER_HOST_SWAP_H

#include <stdint.h>

#define SWAP_PAGE_CLUSTER "/proc/sys/vm/page-cluster"

/* Quiet. Both return 0 on a kernel without swap. */
uint64_t swap_total_bytes(void);
uint64_t swap_free_bytes(void);
/* Fails, naming both amounts, unless @size bytes are free. */
int swap_check_available(uint64_t size);

/* Until the run ends. */
int swap_stop_readahead(void);

/*
 * Swap to a loop device over a memfd, before other swap, until the run ends. It
 * makes its readers wait, as a disk does.
 */
int loop_swap_on(uint64_t size);

/* For revert.c. */
struct journal_entry;
int loop_swap_revert(const struct journal_entry *entry);

#endif
