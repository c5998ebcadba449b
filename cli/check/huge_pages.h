/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_HUGE_PAGES_H
#define UNSTALL_HUGE_PAGES_H

#include "cli/check/finding.h"

#define THP_DIR "/sys/kernel/mm/transparent_hugepage"

/*
 * Whether guest RAM can be in such huge pages, now or once a VM starts. Each
 * returns the setting or the count that says so, or NULL.
 */
char *huge_anon_reason(struct finding *finding);
char *huge_shmem_reason(struct finding *finding);
char *huge_file_reason(struct finding *finding);
char *hugetlb_reason(struct finding *finding);

#endif
