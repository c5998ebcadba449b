/* SPDX-License-Identifier: GPL-2.0-only */
/* Our entries in systemd's journal, which unstall(8) describes. */
#ifndef UNSTALL_HISTORY_JOURNAL_H
#define UNSTALL_HISTORY_JOURNAL_H

#include "cli/history/episode.h"

#define HISTORY_SOCKET "/run/systemd/journal/socket"

/* The recorder says this often that it runs, since older entries are dropped. */
#define HISTORY_PULSE_US (3600ULL * USEC_PER_SEC)

/* These two report any error. @obstacle is why faults are not timed, or NULL. */
void history_write_episode(const struct episode *episode);
void history_write_pulse(uint64_t since_us, const char *obstacle, bool last);

/* Set the first four. */
struct history {
	uint64_t since_us, until_us;
	/* Gets each episode that overlaps that time, as they were written. */
	void (*visit)(const struct episode *episode, void *data);
	void *data;

	/* How much of that time the recorder is known to have watched. */
	uint64_t watched_us;
	/* Why it could not time faults during some of it, or NULL. Free it. */
	char *obstacle;
	size_t nr_garbled;
};

/* Returns 0 or -errno, and reports nothing. */
int history_read(struct history *history);

/* For when the recorder has not watched at all. */
const char *history_why_empty(void);

#endif
