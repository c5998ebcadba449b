// SPDX-License-Identifier: GPL-2.0-only
/* The figures that are kept for each VM, and KVM's own counters of them. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/host/files.h"
#include "cli/util/text.h"
#include "cli/watch/stats.h"

/* clang-format off */
const struct stat_info stat_info[NR_FIGURES] = {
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
};
/* clang-format on */

const char *stat_name(int stat)
{
	if (stat < NR_FIGURES)
		return stat_info[stat].name;
	if (stat == STAT_OF_CAUSE(CAUSE_UNKNOWN))
		return "unknown";
	return cause_info[stat - NR_FIGURES].name;
}

/* Returns the value in @line, if that is the counter of @stat. */
static const char *find_value(const char *line, int stat)
{
	const char *rest = NULL;

	if (stat >= NR_FIGURES)
		rest = text_after(text_after(line, "inval_"), stat_name(stat));
	else if (stat_info[stat].counter)
		rest = text_after(line, stat_info[stat].counter);
	return text_after(rest, " ");
}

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
			const char *value = find_value(line, stat);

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

char *counter_read(const char *id, const char *name)
{
	/* Lockdown is for good, and the kernel would log every further refusal. */
	static bool locked_down;
	char *text = NULL;

	if (locked_down)
		errno = EPERM;
	else
		text = host_read(DEBUGFS_KVM "/%s/%s", id, name);
	locked_down = !text && errno == EPERM;
	return text;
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
		text = counter_read(id, "pf_taken");
	if (text)
		parse_value(counts, STAT_FAULTS, text);
	else if (errno != ENOENT)
		return host_explain("KVM's counters", errno);
	return NULL;
}
