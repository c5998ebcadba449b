// SPDX-License-Identifier: GPL-2.0-only
#include "cli/check/patched.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/history/worth.h"
#include "cli/util/util.h"

#define WEEK_US (7ULL * 86400 * USEC_PER_SEC)

static void add(const struct episode *episode, void *worth)
{
	worth_add(worth, episode);
}

json_t *patched_examine(void)
{
	uint64_t now_us = wall_clock_us();
	struct worth worth = {};
	struct history history = {
		.since_us = now_us > WEEK_US ? now_us - WEEK_US : 0,
		.until_us = now_us,
		.visit = add,
		.data = &worth,
	};
	int err = history_read(&history);
	json_t *answer;

	/* Part of the week could give the wrong answer. */
	if (err) {
		errno = -err;
		exit_if_out_of_memory();
		worth = (struct worth){};
		append(&history.obstacle, "; ", "cannot read the journal: %s",
		       strerror(-err));
	}
	answer = worth_answer(&worth, &history);
	free(history.obstacle);
	return answer;
}
