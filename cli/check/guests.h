/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_GUESTS_H
#define UNSTALL_GUESTS_H

#include "cli/check/finding.h"

/* Reclaim's stalls do not apply while every VM has its RAM locked. */
void guests_heed_locks(struct finding *finding);

/* Whether most of some VM's memory is a file on a disk. */
bool guests_map_files(void);

/* Whether a guest has run guests of its own. Remarks if it cannot tell. */
bool guests_nest(struct finding *finding);

#endif
