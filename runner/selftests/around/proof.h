/* SPDX-License-Identifier: GPL-2.0-only */
/* What a test of map-around needs so that it cannot pass idly. */
#ifndef RUNNER_SELFTESTS_AROUND_PROOF_H
#define RUNNER_SELFTESTS_AROUND_PROOF_H

#include "runner/harness/rig.h"

/* Makes the rig count. Returns 1, having skipped @name, if the kernel cannot. */
int around_count_or_skip(struct rig *rig, const char *name);

/* Ends the phase, and checks that it mapped at least so many pages ahead. */
void around_check_mapped(struct phase *phase, uint64_t nr_pages);

#endif
