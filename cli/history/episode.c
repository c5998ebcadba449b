// SPDX-License-Identifier: GPL-2.0-only
#include "cli/history/episode.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "cli/watch/entry.h"

uint64_t episode_lost_us(const struct episode *episode)
{
	uint64_t us = 0;

	for (int cause = 0; cause < NR_CAUSES; cause++)
		us += episode->lost_us[cause];
	return us;
}

double episode_percent(const struct episode *episode)
{
	return fmin(100.0 * episode_lost_us(episode) / episode->length_us, 100);
}

enum cause episode_cause(const struct episode *episode)
{
	enum cause costliest = CAUSE_UNKNOWN;

	for (int cause = 0; cause < NR_CAUSES; cause++)
		if (episode->lost_us[cause] > episode->lost_us[costliest])
			costliest = cause;
	return costliest;
}

static json_t *seconds(uint64_t us)
{
	return json_real((double)us / USEC_PER_SEC);
}

json_t *episode_to_json(const struct episode *episode)
{
	json_t *causes = json_object();

	for (int cause = 0; cause < NR_CAUSES; cause++)
		if (episode->lost_us[cause])
			json_object_set_new(causes, cause_info[cause].name,
					    seconds(episode->lost_us[cause]));
	return json_pack("{ss ss sI sI sI so ss sb so so so so so}", "name",
			 episode->name, "id", episode->id, "pid",
			 (json_int_t)episode->pid, "vcpus",
			 (json_int_t)episode->nr_vcpus, "began",
			 (json_int_t)(episode->began_us / USEC_PER_SEC),
			 "seconds", seconds(episode->length_us), "cause",
			 cause_info[episode_cause(episode)].name, "timed",
			 episode->timed, "stall_percent",
			 json_rate(episode_percent(episode)), "lost_seconds",
			 seconds(episode_lost_us(episode)), "causes_seconds",
			 causes, "worst_stall_seconds",
			 episode->timed ? seconds(episode->worst_us) :
					  json_null(),
			 "avoidable_seconds",
			 episode->estimated ? seconds(episode->avoidable_us) :
					      json_null());
}

void episode_destroy(struct episode *episode)
{
	free(episode->name);
	free(episode->id);
}

uint64_t wall_clock_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return (uint64_t)now.tv_sec * USEC_PER_SEC + now.tv_nsec / 1000;
}
