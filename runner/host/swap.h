/* SPDX-License-Identifier: GPL-2.0-only */
/* Swap that makes its readers wait, as a disk does, but needs no disk. */
#ifndef RUNNER_HOST_SWAP_H
#define RUNNER_HOST_SWAP_H

#include <stdint.h>

/* Swap to a loop device over a memfd, before other swap, until the run ends. */
int loop_swap_on(uint64_t size);

/* For undo.c. */
struct journal_entry;
int loop_swap_revert(const struct journal_entry *entry);

#endif
