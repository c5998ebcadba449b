// SPDX-License-Identifier: GPL-2.0-only
#include "cli/history/worth.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/host/files.h"
#include "cli/util/text.h"
#include "lib/switches.h"

#define YES_PERCENT 50
#define PARTLY_PERCENT 20
/* Nobody should change kernels to save less than this share of one vCPU. */
#define LEAST_GAIN 1e-5
#define LINE_WIDTH 79

void worth_add(struct worth *worth, const struct episode *episode)
{
	double scale = (double)episode->nr_vcpus / USEC_PER_SEC;

	if (!episode->estimated) {
		worth->nr_unestimated += episode->timed;
		return;
	}
	worth->lost += episode_lost_us(episode) * scale;
	worth->avoidable += episode->avoidable_us * scale;
}

static json_t *answer(const char *word, const char *reason)
{
	return json_pack("{ss sn so}", "worth_it", word, "estimated_percent",
			 "reason", json_text(reason));
}

static json_t *estimate(const struct worth *worth,
			const struct history *history)
{
	double percent = fmin(round(100 * worth->avoidable / worth->lost), 100);
	double watched = (double)history->watched_us / USEC_PER_SEC;
	AUTO_FREE char *reason = xasprintf(
		"by our estimate it would remove %.0f%% of the %.1f vCPU-seconds that were lost",
		percent, worth->lost);
	const char *word = "no";
	json_t *result;

	if (percent >= PARTLY_PERCENT &&
	    worth->avoidable < LEAST_GAIN * watched)
		append(&reason, ", ", "which is too little to matter");
	else if (percent >= YES_PERCENT)
		word = "yes";
	else if (percent >= PARTLY_PERCENT)
		word = "partly";

	result = answer(word, reason);
	json_object_set_new(result, "estimated_percent", json_number(percent));
	return result;
}

json_t *worth_answer(const struct worth *worth, const struct history *history)
{
	AUTO_FREE char *reason = NULL;

	if (host_has(SWITCH_BITS_WITNESS))
		return answer("running", "this host has it already");
	if (worth->lost > 0)
		return estimate(worth, history);
	if (worth->nr_unestimated)
		return answer(
			"unknown",
			"the episodes have no estimate: either kernel.kptr_restrict was 2, which hides their causes, or the patched kernel was running");
	if (history->obstacle) {
		reason = xasprintf("faults could not be timed: %s",
				   history->obstacle);
		return answer("unknown", reason);
	}
	if (!history->watched_us) {
		reason = xasprintf("%s; to record, run: " RECORD_REMEDY,
				   history_why_empty());
		return answer("unknown", reason);
	}
	if (worth->absent_vm) {
		reason = xasprintf(
			"there is no episode of %s, which had none or is not a VM's name",
			worth->absent_vm);
		return answer("unknown", reason);
	}
	return answer("no", "no VM had an episode while it was watched");
}

void worth_print(json_t *answer)
{
	const char *word = json_get_text(answer, "worth_it");
	AUTO_FREE char *line = xstrdup("Is the patched kernel worth it here?");
	AUTO_FREE char *sentence = NULL;

	if (!text_equal(word, "running"))
		sentence = xstrdup(word);
	append(&sentence, ": ", "%s", json_get_text(answer, "reason"));
	text_capitalize(sentence);
	/* A full stop after a command would be copied with it. */
	append(&line, " ", "%s%s", sentence,
	       text_ends_with(sentence, RECORD_REMEDY) ? "" : ".");
	text_print_wrapped(line, LINE_WIDTH, 0);
}
