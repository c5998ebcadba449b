/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_STATS_H
#define UNSTALL_STATS_H

#include <stdbool.h>
#include <stdint.h>

#include "cli/watch/causes.h"

enum stat_id {
	STAT_FAULTS,
	STAT_RETRIES,
	STAT_INVALIDATIONS,
	STAT_SKIPPED,
	STAT_ZAPPED,
	STAT_AGED,
	STAT_LOCK_WAITS,
	NR_FIGURES,
	/* Then the invalidations of each cause. */
	NR_STATS = NR_FIGURES + NR_INVALIDATION_CAUSES
};

#define STAT_OF_CAUSE(cause) (NR_FIGURES + (cause))

struct stat_info {
	const char *name; /* in JSON, metrics and --sort */
	const char *counter; /* in the patched kernel's stage2_stats */
	const char *meaning;
};

extern const struct stat_info stat_info[NR_FIGURES];

/* That of a figure, or of a cause. */
const char *stat_name(int stat);

struct counts {
	uint64_t value[NR_STATS];
	bool known[NR_STATS];
};

/* Changes @text. What it lacks or garbles is left unknown. */
void counts_parse(struct counts *counts, char *text);

/* One of the counters that stock KVM has for a VM, or NULL and errno. */
char *counter_read(const char *id, const char *name);

/*
 * Reads what the kernel counts for the VM in debugfs folder @id. Returns why
 * that is nothing, or NULL. The files that it opens take no lock in KVM.
 */
char *counts_read(struct counts *counts, const char *id);

#endif
