// SPDX-License-Identifier: GPL-2.0-only
/* The kernel functions that show, on a stack, why memory was invalidated. */
#include <stdlib.h>
#include <string.h>

#include "cli/util/text.h"
#include "cli/util/util.h"
#include "cli/watch/landmarks.h"

enum role {
	MEANS,
	MOTIVE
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
	{ MEANS, CAUSE_PROTECT,
	  " change_protection " },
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
};
/* clang-format on */

/* @name may go on with a compiler's suffix, such as .isra.0, or a module. */
static const struct group *find_group(const char *name)
{
	size_t len = strcspn(name, ". \t\n");
	char word[64];

	if (!len || len + 3 > sizeof(word))
		return NULL;
	word[0] = ' ';
	strcpy(mempcpy(word + 1, name, len), " ");
	for (size_t i = 0; i < ARRAY_SIZE(groups); i++)
		if (strstr(groups[i].functions, word))
			return &groups[i];
	return NULL;
}

static int compare_landmarks(const void *left, const void *right)
{
	const struct landmark *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

/* A function ends where the next starts. Modules' are not in order. */
static uint64_t find_end(uint64_t start, const uint64_t *starts, size_t nr)
{
	uint64_t end = 0;

	for (size_t i = 0; i < nr; i++)
		if (starts[i] > start && (!end || starts[i] < end))
			end = starts[i];
	return end;
}

size_t landmarks_parse(struct landmark all[NR_LANDMARKS], FILE *kallsyms)
{
	AUTO_FREE uint64_t *starts = NULL;
	AUTO_FREE char *line = NULL;
	size_t size = 0, nr_starts = 0, nr = 0;

	while (getline(&line, &size, kallsyms) > 0) {
		uint64_t start = 0;
		const char *rest = text_number(line, 16, &start);
		const char *name = text_after(rest, " t ");
		const struct group *group;

		if (!name)
			name = text_after(rest, " T ");
		/* Every function has such padding before it. */
		if (!name || !start || text_after(name, "__pfx_"))
			continue;
		starts = xgrow(starts, nr_starts, sizeof(*starts));
		starts[nr_starts++] = start;

		group = find_group(name);
		if (group && nr < NR_LANDMARKS)
			all[nr++] = (struct landmark){
				.start = start,
				.cause = group->cause,
				.is_motive = group->role == MOTIVE,
			};
	}
	if (!feof(kallsyms))
		exit_if_out_of_memory();

	for (size_t i = 0; i < nr; i++)
		all[i].end = find_end(all[i].start, starts, nr_starts);
	qsort(all, nr, sizeof(*all), compare_landmarks);
	return nr;
}
