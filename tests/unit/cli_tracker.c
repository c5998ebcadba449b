// SPDX-License-Identifier: GPL-2.0-only
/* From samples to episodes. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "cli/history/tracker.h"

static struct episode found[4];
static size_t nr_found;
static struct tracker tracker;
static uint64_t now_us;

static void keep(const struct episode *episode)
{
	assert_true(nr_found < 4);
	found[nr_found++] = *episode;
}

static void start(void)
{
	tracker = (struct tracker){ .threshold_percent = 5, .finish = keep };
	nr_found = 0;
	now_us = 0;
}

static void feed_state(int seconds, const char *cause, double percent,
		       double worst, const char *state)
{
	json_auto_t *sample = json_pack("{s[{si ss ss ss sf sf s{sf}}]}", "vms",
					"seconds", 1, "name", "web", "id",
					"11-9", "state", state, "stall_percent",
					percent, "worst_stall_seconds", worst,
					"causes_percent", cause, percent);

	while (seconds--) {
		now_us += USEC_PER_SEC;
		tracker_add(&tracker, sample, now_us);
	}
}

static void feed(int seconds, const char *cause, double percent)
{
	feed_state(seconds, cause, percent, 0, "running");
}

static void five_bad_seconds_are_one_episode_of_five_seconds(void **state)
{
	(void)state;
	start();
	feed(10, "ksm", 4.9);
	feed(5, "ksm", 40);
	feed(4, "ksm", 1);
	assert_int_equal(nr_found, 0);
	feed(1, "ksm", 1);
	assert_int_equal(nr_found, 1);
	assert_int_equal(found[0].began_us, 10 * USEC_PER_SEC);
	assert_int_equal(found[0].length_us, 5 * USEC_PER_SEC);
	assert_int_equal(episode_lost_us(found), 2 * USEC_PER_SEC);
	tracker_close(&tracker);
	assert_int_equal(nr_found, 1);
}

static void a_lull_or_a_change_of_cause_does_not_end_it(void **state)
{
	(void)state;
	start();
	feed(2, "ksm", 30);
	feed(3, "ksm", 0);
	feed(3, "numa", 30);
	tracker_close(&tracker);
	assert_int_equal(nr_found, 1);
	assert_int_equal(found[0].length_us, 8 * USEC_PER_SEC);
	assert_int_equal(episode_cause(found), CAUSE_NUMA);
}

static void one_long_stall_is_an_episode_whatever_its_share(void **state)
{
	(void)state;
	start();
	feed_state(1, "swap-in", 0.5, 0.3, "running");
	feed_state(1, "swap-in", 0, 0, "exited");
	assert_int_equal(nr_found, 1);
	assert_int_equal(found[0].worst_us, 300000);
	tracker_close(&tracker);
}

static void a_long_episode_is_written_in_parts_that_lose_nothing(void **state)
{
	(void)state;
	start();
	feed(700, "reclaim", 50);
	assert_int_equal(nr_found, 1);
	tracker_close(&tracker);
	assert_int_equal(found[1].began_us, found[0].length_us);
	assert_int_equal(episode_lost_us(&found[0]) +
				 episode_lost_us(&found[1]),
			 350 * USEC_PER_SEC);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			five_bad_seconds_are_one_episode_of_five_seconds),
		cmocka_unit_test(a_lull_or_a_change_of_cause_does_not_end_it),
		cmocka_unit_test(
			one_long_stall_is_an_episode_whatever_its_share),
		cmocka_unit_test(
			a_long_episode_is_written_in_parts_that_lose_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
