// SPDX-License-Identifier: GPL-2.0-only
#include "cli/history/tracker.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "cli/util/text.h"
#include "cli/util/util.h"
#include "cli/watch/entry.h"

/* One vCPU of many can freeze for this long and stay below any threshold. */
#define LONG_STALL_SECONDS 0.1
/* A shorter lull is part of the episode. */
#define LULL_US (5 * USEC_PER_SEC)
/* A longer episode is written in parts, so that it shows while it lasts. */
#define LONGEST_US (600 * USEC_PER_SEC)

struct open_episode {
	struct episode so_far; /* up to its last bad sample */
	struct episode with_lull;
};

static bool is_bad(const struct tracker *tracker, json_t *entry)
{
	const char *cause;
	double percent = 0;
	json_t *value;

	json_object_foreach(json_object_get(entry, "causes_percent"), cause,
			    value)
		percent += json_number_value(value);
	return percent >= tracker->threshold_percent ||
	       json_get_number(entry, "worst_stall_seconds") >=
		       LONG_STALL_SECONDS;
}

static void add_entry(struct episode *episode, json_t *entry,
		      uint64_t length_us)
{
	json_t *percents = json_object_get(entry, "causes_percent");
	double us_per_percent = length_us / 100.0;
	uint64_t worst_us = llround(
		json_get_number(entry, "worst_stall_seconds") * USEC_PER_SEC);

	for (int cause = 0; cause < NR_CAUSES; cause++)
		episode->lost_us[cause] += llround(
			json_get_number(percents, cause_info[cause].name) *
			us_per_percent);
	episode->avoidable_us += llround(
		json_get_number(entry, "avoidable_percent") * us_per_percent);
	episode->worst_us = MAX(episode->worst_us, worst_us);
	episode->nr_vcpus = MAX(json_get_number(entry, "vcpus"), 1);
	episode->length_us += length_us;
}

static struct open_episode *find(struct tracker *tracker, json_t *entry)
{
	for (size_t i = 0; i < tracker->nr_open; i++)
		if (text_equal(tracker->open[i].so_far.id,
			       json_get_text(entry, "id")))
			return &tracker->open[i];
	return NULL;
}

static struct open_episode *begin(struct tracker *tracker, json_t *entry,
				  uint64_t began_us)
{
	struct episode episode = {
		.name = xstrdup(json_get_text(entry, "name")),
		.id = xstrdup(json_get_text(entry, "id")),
		.pid = json_get_number(entry, "pid"),
		.proxmox_id = json_get_number(entry, "proxmox_id"),
		.began_us = began_us,
		.timed = entry_is_timed(entry),
		.estimated = json_is_number(
			json_object_get(entry, "avoidable_percent")),
	};

	tracker->open = xreallocarray(tracker->open, tracker->nr_open + 1,
				      sizeof(*tracker->open));
	tracker->open[tracker->nr_open] =
		(struct open_episode){ episode, episode };
	return &tracker->open[tracker->nr_open++];
}

static void finish(struct tracker *tracker, struct open_episode *open)
{
	tracker->finish(&open->so_far);
	episode_destroy(&open->so_far);
	*open = tracker->open[--tracker->nr_open];
}

void tracker_add(struct tracker *tracker, json_t *sample, uint64_t now_us)
{
	json_t *entry;
	size_t i;

	json_array_foreach(json_object_get(sample, "vms"), i, entry) {
		struct open_episode *open = find(tracker, entry);
		uint64_t length_us = llround(json_get_number(entry, "seconds") *
					     USEC_PER_SEC);
		bool bad = is_bad(tracker, entry);

		if (!open && bad)
			open = begin(tracker, entry, now_us - length_us);
		if (!open)
			continue;

		add_entry(&open->with_lull, entry, length_us);
		if (bad)
			open->so_far = open->with_lull;
		if (!entry_is_running(entry) ||
		    open->so_far.length_us >= LONGEST_US ||
		    open->with_lull.length_us - open->so_far.length_us >=
			    LULL_US)
			finish(tracker, open);
	}
}

void tracker_close(struct tracker *tracker)
{
	while (tracker->nr_open)
		finish(tracker, tracker->open);
	free(tracker->open);
	tracker->open = NULL;
}
