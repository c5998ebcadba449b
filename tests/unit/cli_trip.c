// SPDX-License-Identifier: GPL-2.0-only
/* What a fault costs beyond its handler, as learnt from the gaps between faults. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "cli/watch/bpf/trip.h"

#define SECOND 1000000000ULL
#define FAULT_NS 1000

static struct tables tables;
static const struct vcpu_slot after_fault = { .resumed_ns = 2, .woken_ns = 1 };
static const struct vcpu_slot after_wait = { .resumed_ns = 2, .woken_ns = 2 };

static int forget(void **state)
{
	(void)state;
	tables.round_trip = (struct trip){ .least_ns = SECOND };
	tables.wake_up = tables.round_trip;
	return 0;
}

/* Bursts of faults, with gaps of @ns and a fifth either way, and idleness between. */
static void see_bursts(const struct vcpu_slot *slot, __u64 ns)
{
	for (int i = 0; i < 200; i++)
		learn_trips(&tables, slot,
			    i % 4 ? ns * (3 + i % 4) / 5 : SECOND, FAULT_NS);
}

static void the_trip_is_the_usual_gap_in_a_burst(void **state)
{
	(void)state;
	see_bursts(&after_fault, 2000);
	assert_in_range(trip_cost(&tables.round_trip, SECOND), 1900, 2100);
	assert_int_equal(trip_cost(&tables.round_trip, 2400), 2400);
}

static void quick_retries_do_not_hold_it_down(void **state)
{
	(void)state;
	see_bursts(&after_fault, 2000);
	see_bursts(&after_fault, 700);
	see_bursts(&after_fault, 2000);
	assert_in_range(tables.round_trip.usual_ns, 1900, 2100);
}

static void work_between_faults_is_not_lost(void **state)
{
	(void)state;
	see_bursts(&after_fault, 2000);
	see_bursts(&after_fault, 10000);
	assert_in_range(trip_cost(&tables.round_trip, 10000), 1900, 2100);
}

static void ever_more_work_leads_it_only_so_far(void **state)
{
	(void)state;
	for (__u64 ns = 2000; ns < 100000; ns += ns / 4)
		see_bursts(&after_fault, ns);
	assert_in_range(tables.round_trip.usual_ns, 2000, 4 * 1600);
}

static void lone_faults_are_not_charged_the_time_between(void **state)
{
	(void)state;
	see_bursts(&after_fault, SECOND / 100);
	assert_int_equal(trip_cost(&tables.round_trip, SECOND / 100), 0);
}

/* As when a guest touches a new huge page after each millisecond of work. */
static void nor_are_slow_faults(void **state)
{
	(void)state;
	for (int i = 0; i < 200; i++)
		learn_trips(&tables, &after_fault, 1000000, 100000);
	assert_int_equal(trip_cost(&tables.round_trip, 1000000), 0);
}

static void waking_up_is_learnt_apart(void **state)
{
	(void)state;
	see_bursts(&after_fault, 2000);
	see_bursts(&after_wait, 9000);
	assert_in_range(tables.round_trip.usual_ns, 1900, 2100);
	assert_in_range(tables.wake_up.usual_ns, 8500, 9500);
}

#define TEST(name) cmocka_unit_test_setup(name, forget)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(the_trip_is_the_usual_gap_in_a_burst),
		TEST(quick_retries_do_not_hold_it_down),
		TEST(work_between_faults_is_not_lost),
		TEST(ever_more_work_leads_it_only_so_far),
		TEST(lone_faults_are_not_charged_the_time_between),
		TEST(nor_are_slow_faults),
		TEST(waking_up_is_learnt_apart),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
