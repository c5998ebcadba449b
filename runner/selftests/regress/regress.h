/* SPDX-License-Identifier: GPL-2.0-only */
/* The cases of the regress scenario. Each ends in a check of its own name. */
#ifndef RUNNER_SELFTESTS_REGRESS_REGRESS_H
#define RUNNER_SELFTESTS_REGRESS_REGRESS_H

#include "runner/harness/rig.h"

#define POLL_US 10000

/*
 * A sweep that gives up once the guest has taken far more faults than it has
 * pages. It then fails the check @name and returns -ELOOP.
 */
int regress_sweep(struct rig *rig, const char *name, uint32_t flags);

/* The guest writes @nr_pages of RAM: the first, and each @step-th after it. */
int regress_write_pages(struct rig *rig, uint64_t nr_pages, uint64_t step);

/* The check @name: the dirty log or ring has each of the first @nr_pages. */
int regress_check_logged(struct rig *rig, const char *name, int nr_pages);

/* ../arm64/ */
int regress_enable_ring(struct vm *vm);
int regress_enable_tags(struct vm *vm);
int regress_ring_block(struct rig *rig, const char *name);
int regress_block_tags(struct rig *rig, const char *name);
int regress_folio_tags(struct rig *rig, const char *name);
int regress_neighbour_tags(struct rig *rig, const char *name);
int regress_logged_fetch(struct rig *rig, const char *name);
int regress_rollback_fetch(struct rig *rig, const char *name);
int regress_clean_written(struct rig *rig, const char *name);
int regress_sparse_flush(struct rig *rig, const char *name);
int regress_delayed_fault(struct rig *rig, const char *name);

/* ../ppc64le/ */
int regress_logged_protect(struct rig *rig, const char *name);
int regress_large_count(struct rig *rig, const char *name);
int regress_nested_protect(struct rig *rig, const char *name);
int regress_nested_split(struct rig *rig, const char *name);

/* ../riscv64/ */
int regress_logged_hugetlb(struct rig *rig, const char *name);
int regress_pfn_mapping(struct rig *rig, const char *name);

/* ../x86_64/ */
int regress_create_ring(struct vm *vm);
int regress_nest_and_clear(struct vm *vm);
int regress_eager_split(struct rig *rig, const char *name);
int regress_shadowed_neighbour(struct rig *rig, const char *name);
int regress_clean_huge_entry(struct rig *rig, const char *name);
int regress_clean_small_entry(struct rig *rig, const char *name);
int regress_held_timer(struct rig *rig, const char *name);
int regress_yield_flush(struct rig *rig, const char *name);
int regress_discard_beside(struct rig *rig, const char *name);
int regress_mirror_scan(struct rig *rig, const char *name);
int regress_mirror_flush(struct rig *rig, const char *name);
int regress_ring_signal(struct rig *rig, const char *name);

/* aging.c */
int regress_folio_reclaim(struct rig *rig, const char *name);
int regress_folio_aging(struct rig *rig, const char *name);
int regress_young_again(struct rig *rig, const char *name);
int regress_logged_young_again(struct rig *rig, const char *name);

/* host_tlb.c */
int regress_host_write(struct rig *rig, const char *name);

/* mapping.c */
int regress_partial_unmap(struct rig *rig, const char *name);
int regress_logging_ended(struct rig *rig, const char *name);
int regress_logged_cow(struct rig *rig, const char *name);
int regress_table_leak(struct rig *rig, const char *name);
int regress_partial_slot(struct rig *rig, const char *name);

/* tracking.c */
int regress_false_userfault(struct rig *rig, const char *name);
int regress_moving_soft_dirty(struct rig *rig, const char *name);

#endif
