// SPDX-License-Identifier: GPL-2.0-only
/* Tells from a kernel stack why guest memory was invalidated. */
#include <stdlib.h>
#include <string.h>

#include "cli/util/text.h"
#include "cli/util/util.h"
#include "cli/watch/stacks.h"

enum role {
	/* Has a purpose of its own: the innermost one is the cause. */
	MOTIVE,
	/* Works for many callers, so it counts only if there is no motive. */
	MEANS,
	NOTIFIER,
};

struct landmark {
	uint64_t start, end;
	const struct group *group;
};

/* Several for each, as compilers inline some and kernels rename others. */
/* clang-format off */
static const struct group {
	enum role role;
	enum cause cause;
	const char *functions;
} groups[] = {
	{ MOTIVE, CAUSE_RECLAIM,
	  " shrink_folio_list shrink_page_list evict_folios shrink_node"
	  " reclaim_pages kswapd " },
	{ MOTIVE, CAUSE_KSM,
	  " try_to_merge_one_page ksm_do_scan ksm_scan_thread break_ksm " },
	{ MOTIVE, CAUSE_NUMA,
	  " change_prot_numa task_numa_work migrate_misplaced_folio"
	  " migrate_misplaced_page " },
	{ MOTIVE, CAUSE_MIGRATION,
	  " compact_zone kcompactd " },
	{ MOTIVE, CAUSE_COLLAPSE,
	  " collapse_huge_page collapse_file madvise_collapse khugepaged " },
	{ MOTIVE, CAUSE_PROTECT,
	  " mprotect_fixup do_mprotect_pkey uffd_wp_range mwriteprotect_range"
	  " clear_refs_write do_pagemap_scan copy_page_range " },
	{ MEANS, CAUSE_MIGRATION,
	  " migrate_pages migrate_pages_batch " },
	{ MEANS, CAUSE_SPLIT,
	  " __split_huge_pmd __split_huge_pud __folio_split"
	  " split_huge_page_to_list split_huge_page_to_list_to_order " },
	{ MEANS, CAUSE_DISCARD,
	  " zap_page_range zap_page_range_single zap_page_range_single_batched"
	  " zap_vma_range zap_vma_range_batched unmap_vmas unmap_mapping_range"
	  " madvise_dontneed_free madvise_free_single_vma madvise_remove"
	  " shmem_fallocate hugetlbfs_fallocate unmap_hugepage_range " },
	{ NOTIFIER, CAUSE_OTHER,
	  " kvm_mmu_notifier_invalidate_range_start"
	  " kvm_mmu_notifier_invalidate_range_end kvm_mmu_notifier_clear_young"
	  " kvm_mmu_notifier_clear_flush_young kvm_mmu_notifier_test_young " },
};
/* clang-format on */

/* @name may go on with a compiler's suffix, such as .isra.0, or a module. */
static const struct group *find_group(const char *name)
{
	size_t len = strcspn(name, ". \t\n");
	char word[64];

	if (!len || len + 3 > sizeof(word))
		return NULL;
	snprintf(word, sizeof(word), " %.*s ", (int)len, name);
	for (size_t i = 0; i < ARRAY_SIZE(groups); i++)
		if (strstr(groups[i].functions, word))
			return &groups[i];
	return NULL;
}

void landmarks_parse(struct landmarks *landmarks, FILE *kallsyms)
{
	AUTO_FREE uint64_t *starts = NULL;
	AUTO_FREE char *line = NULL;
	size_t size = 0, nr_starts = 0;

	*landmarks = (struct landmarks){};
	while (getline(&line, &size, kallsyms) > 0) {
		struct landmark landmark = {};
		const char *rest = text_number(line, 16, &landmark.start);
		const char *name = text_after(rest, " t ");

		if (!name)
			name = text_after(rest, " T ");
		if (!name || !landmark.start)
			continue;
		starts = xgrow(starts, nr_starts, sizeof(*starts));
		starts[nr_starts++] = landmark.start;

		landmark.group = find_group(name);
		if (landmark.group) {
			landmarks->all = xgrow(landmarks->all, landmarks->nr,
					       sizeof(landmark));
			landmarks->all[landmarks->nr++] = landmark;
		}
	}
	if (!feof(kallsyms))
		exit_if_out_of_memory();

	/* A function ends where the next starts. Modules' are not in order. */
	for (size_t i = 0; i < landmarks->nr; i++) {
		struct landmark *landmark = &landmarks->all[i];

		for (size_t j = 0; j < nr_starts; j++)
			if (starts[j] > landmark->start &&
			    (!landmark->end || starts[j] < landmark->end))
				landmark->end = starts[j];
	}
}

void landmarks_destroy(struct landmarks *landmarks)
{
	free(landmarks->all);
}

static const struct group *innermost(const struct landmarks *landmarks,
				     struct stack stack, enum role role)
{
	for (size_t i = 0; i < stack.depth; i++) {
		for (size_t j = 0; j < landmarks->nr; j++) {
			const struct landmark *landmark = &landmarks->all[j];

			if (stack.addresses[i] >= landmark->start &&
			    stack.addresses[i] < landmark->end &&
			    landmark->group->role == role)
				return landmark->group;
		}
	}
	return NULL;
}

enum cause stack_cause(const struct landmarks *landmarks, struct stack stack)
{
	/* A kernel that cannot unwind gives a frame or two, which prove nothing. */
	static const size_t least_depth = 4;
	const struct group *group = innermost(landmarks, stack, MOTIVE);

	if (!group)
		group = innermost(landmarks, stack, MEANS);
	if (group)
		return group->cause;
	if (landmarks->nr && stack.depth >= least_depth)
		return CAUSE_OTHER;
	return CAUSE_UNKNOWN;
}

bool stack_in_notifier(const struct landmarks *landmarks, struct stack stack)
{
	return innermost(landmarks, stack, NOTIFIER);
}

enum cause task_cause(const char *comm)
{
	if (text_after(comm, "kswapd"))
		return CAUSE_RECLAIM;
	if (text_after(comm, "kcompactd"))
		return CAUSE_MIGRATION;
	if (text_equal(comm, "khugepaged"))
		return CAUSE_COLLAPSE;
	if (text_equal(comm, "ksmd"))
		return CAUSE_KSM;
	return CAUSE_UNKNOWN;
}
