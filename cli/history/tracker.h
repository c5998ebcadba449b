/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds the episodes in a run of samples. */
#ifndef UNSTALL_TRACKER_H
#define UNSTALL_TRACKER_H

#include "cli/history/episode.h"

/* Set the first two, and leave the rest zeroed. */
struct tracker {
	double threshold_percent;
	void (*finish)(const struct episode *episode);

	struct open_episode *open;
	size_t nr_open;
};

/* The sample ended at @now_us. */
void tracker_add(struct tracker *tracker, json_t *sample, uint64_t now_us);

/* Finishes the episodes that are still open. */
void tracker_close(struct tracker *tracker);

#endif
