/* SPDX-License-Identifier: GPL-2.0-only */
/* The tests of the probe, one for each stall that it can provoke. */
#ifndef RUNNER_TOOLS_PROBE_PROBE_H
#define RUNNER_TOOLS_PROBE_PROBE_H

#include "runner/harness/rig.h"

/* A test's RAM has at least this many pages, and is whole huge pages. */
#define PROBE_MIN_PAGES 512

/* A test gives a value, or a reason why it cannot. */
struct outcome {
	double value;
	const char *obstacle;
};

/* A VM that counts faults and retries, and whose RAM is not yet populated. */
int probe_create_rig(struct rig **rigp);

int probe_release(struct rig *rig, struct outcome *outcome);
int probe_protect(struct rig *rig, struct outcome *outcome);
int probe_huge_split(struct rig *rig, struct outcome *outcome);
int probe_vma_split(struct rig *rig, struct outcome *outcome);
int probe_numa_scan(struct rig *rig, struct outcome *outcome);

int probe_restore(struct rig *rig, struct outcome *outcome);

int probe_retry(struct rig *rig, struct outcome *outcome);
int probe_retry_lock(struct rig *rig, struct outcome *outcome);

int probe_aging_lock(struct rig *rig, struct outcome *outcome);

#endif
