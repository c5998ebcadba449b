/* SPDX-License-Identifier: GPL-2.0-only */
/* The cases of the backings scenario. */
#ifndef RUNNER_SELFTESTS_BACKINGS_BACKINGS_H
#define RUNNER_SELFTESTS_BACKINGS_BACKINGS_H

#include "runner/harness/rig.h"

/* ram.c */

/* Returns NULL, or what the host lacks for @size bytes of such pages. */
const char *ram_provide_hugetlb(uint64_t size, uint64_t page_size);
/*
 * Give the rig hugetlb pages of @page_size for RAM. A shared mapping covers an
 * aligned GiB, as it must for its page table to be shareable, and the guest
 * uses only the first rig->ram.nr_pages of it.
 */
int ram_use_hugetlb(struct rig *rig, bool shared, uint64_t page_size);
/* Start over with a new mapping, which the guest then writes to. */
int ram_renew(struct rig *rig);
/* How much of it the guest uses. */
uint64_t ram_used(const struct rig *rig);
/* A word of RAM as a forked @child sees it. This faults its page in there. */
int ram_read_in_child(const struct rig *rig, pid_t child, uint64_t offset,
		      uint64_t *word);

/* protection.c */
int backings_protection(struct rig *rig);

/* hugetlb.c */
int backings_own_table(struct rig *rig);
int backings_shared_table(struct rig *rig);
int backings_fork(struct rig *rig);

/* writeback.c */
int backings_writeback(struct rig *rig);

/* ksm.c */
int backings_ksm(struct rig *rig);

#endif
