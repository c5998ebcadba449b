// SPDX-License-Identifier: GPL-2.0-only
/* The figures that are kept for each VM, and KVM's own counters of them. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/host/files.h"
#include "cli/util/text.h"
#include "cli/watch/stats.h"

/* clang-format off */
const struct stat_info stat_info[NR_STATS] = {
	[STAT_FAULTS] = { "faults", "stage2_faults",
		"Second-stage page faults" },
	[STAT_RETRIES] = { "retries", "stage2_retries",
		"Faults that an invalidation forced to start again" },
	[STAT_INVALIDATIONS] = { "invalidations", NULL,
		"Invalidations of guest memory by the host" },
	[STAT_SKIPPED] = { "skipped", "inval_skipped",
		"Invalidations that KVM could ignore" },
	[STAT_ZAPPED] = { "pages_zapped", "stage2_pages_zapped",
		"Pages whose guest mapping was dropped" },
	[STAT_AGED] = { "pages_aged", "age_pages",
		"Pages whose accessed bit the host asked for" },
	[STAT_LOCK_WAITS] = { "lock_waits", "notifier_lock_waits",
		"Times that the host found KVM's mmu_lock taken" },

	[STAT_OF_CAUSE(CAUSE_RECLAIM)] = { "reclaim", "inval_reclaim",
		"the host, or the VM's cgroup, is reclaiming memory" },
	[STAT_OF_CAUSE(CAUSE_KSM)] = { "ksm", "inval_ksm",
		"KSM is merging pages" },
	[STAT_OF_CAUSE(CAUSE_NUMA)] = { "numa", "inval_numa",
		"NUMA balancing is scanning or moving pages" },
	[STAT_OF_CAUSE(CAUSE_MIGRATION)] = { "migration", "inval_migration",
		"compaction, or a request to migrate, is moving pages" },
	[STAT_OF_CAUSE(CAUSE_COLLAPSE)] = { "collapse", "inval_collapse",
		"khugepaged is building huge pages" },
	[STAT_OF_CAUSE(CAUSE_SPLIT)] = { "split", "inval_split",
		"huge pages are being split" },
	[STAT_OF_CAUSE(CAUSE_PROTECT)] = { "protect", "inval_protect",
		"the VMM is changing protection, as for a snapshot" },
	[STAT_OF_CAUSE(CAUSE_DISCARD)] = { "discard", "inval_discard",
		"the VMM is discarding memory, as for a balloon" },
	[STAT_OF_CAUSE(CAUSE_OTHER)] = { "other", "inval_other",
		"copy-on-write, writeback or the like" },
	[STAT_OF_CAUSE(CAUSE_UNKNOWN)] = { "unknown", NULL,
		"the cause could not be told" },
};
/* clang-format on */

static void parse_value(struct counts *counts, int stat, const char *text)
{
	const char *end = text_number(text, 10, &counts->value[stat]);

	counts->known[stat] = end && !*end;
}

void counts_parse(struct counts *counts, char *text)
{
	const char *line;

	*counts = (struct counts){};
	while ((line = text_next_line(&text))) {
		for (int stat = 0; stat < NR_STATS; stat++) {
			const char *counter = stat_info[stat].counter;
			const char *value;

			if (!counter)
				continue;
			value = text_after(text_after(line, counter), " ");
			if (value)
				parse_value(counts, stat, value);
		}
	}

	counts->known[STAT_INVALIDATIONS] = true;
	for (int cause = 0; cause < CAUSE_UNKNOWN; cause++) {
		counts->value[STAT_INVALIDATIONS] +=
			counts->value[STAT_OF_CAUSE(cause)];
		counts->known[STAT_INVALIDATIONS] &=
			counts->known[STAT_OF_CAUSE(cause)];
	}
}

char *counts_read(struct counts *counts, const char *id)
{
	AUTO_FREE char *text = host_read(DEBUGFS_KVM "/%s/stage2_stats", id);

	*counts = (struct counts){};
	if (text) {
		counts_parse(counts, text);
		return NULL;
	}

	/* All that a stock kernel has, and only on x86. */
	if (errno == ENOENT)
		text = host_read(DEBUGFS_KVM "/%s/pf_taken", id);
	if (text)
		parse_value(counts, STAT_FAULTS, text);
	else if (errno != ENOENT)
		return host_explain("KVM's counters", errno);
	return NULL;
}
