// SPDX-License-Identifier: GPL-2.0-only
/*
 * The guest keeps using half of its RAM while its cgroup's limit closes in on
 * that half. Which pages leave, and what does it cost to choose them?
 */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "runner/bench/headline.h"
#include "runner/harness/aging_rig.h"
#include "runner/harness/record.h"
#include "runner/harness/scenario.h"
#include "runner/harness/watchdog.h"
#include "runner/host/cgroup.h"
#include "runner/host/swap.h"

static const char *const layout_names[] = {
	[HOT_HALF] = "half",
	[HOT_SCATTERED] = "scattered",
	NULL,
};

static struct rig_options options;
static uint64_t layouts, nr_steps, percent;

static const struct opt option_table[] = {
	RIG_OPTIONS(&options),
	{ "hot", OPT_LIST, &layouts, "half,scattered",
	  .help = "where the hot pages lie", .choices = layout_names },
	{ "evict", OPT_NUMBER, &percent, "40",
	  .help = "how far the limit falls, in percent of RAM", .min = 1,
	  .max = 90 },
	{ "steps", OPT_NUMBER, &nr_steps, "16",
	  .help = "steps in which it falls", .min = 1, .max = 10000 },
	{}
};

static const char *const counter_names[] = { "age_calls", "age_locks",
					     "tlb_flushes", NULL };

struct outcome {
	uint64_t nr_hot; /* each time that one was found gone */
	uint64_t nr_cold;
	uint64_t elapsed_ns; /* in reclaim alone */
	double calls, locks, flushes;
};

/* Writing memory.high reclaims at once and, unlike memory.max, never kills. */
static int lower_limit(struct subject *subject, uint64_t limit,
		       struct outcome *outcome)
{
	struct phase phase;
	int err;

	cgroup_refresh_stats();
	phase_begin(subject->rig, &phase, NULL);
	err = cgroup_set("memory.high", limit);
	outcome->elapsed_ns += now_ns() - phase.start_ns;
	if (err)
		return err;

	/* Lift the limit, so that swapping a hot page in evicts no other. */
	err = cgroup_set("memory.high", INT64_MAX);
	if (err)
		return err;

	/* A thread that allocated under the limit may still be reclaiming. */
	watchdog_await_chore();
	phase_end(&phase);
	outcome->calls += counts_get(&phase.counts, "age_calls");
	outcome->locks += counts_get(&phase.counts, "age_locks");
	outcome->flushes += counts_get(&phase.counts, "tlb_flushes");
	return 0;
}

static int squeeze(struct subject *subject, enum hot_layout layout,
		   struct outcome *outcome)
{
	uint64_t usage, nr_hot, fall = subject->rig->ram.size * percent / 100;
	int err = cgroup_get("memory.current", &usage);

	if (err)
		return err;
	for (uint64_t step = 1; step <= nr_steps; step++) {
		err = subject_touch_hot(subject, layout);
		if (err)
			return err;
		err = lower_limit(subject, usage - fall * step / nr_steps,
				  outcome);
		if (err)
			return err;
		err = subject_count_absent(subject, layout, &nr_hot,
					   &outcome->nr_cold);
		if (err)
			return err;
		outcome->nr_hot += nr_hot;
	}
	return 0;
}

/* A kprobe on the lock would count reclaim's unmapping as well. */
static const char *locks_source(const struct rig *rig)
{
	const char *how = counters_how(rig->counters, "age_locks");

	if (how && !strcmp(how, "kprobe"))
		return NULL;
	return how;
}

static void print_sample(const struct rig *rig, bool timed,
			 const struct outcome *outcome)
{
	double nr_evicted = (double)(outcome->nr_hot + outcome->nr_cold);

	if (!timed && !rig->repeat) {
		record_source("calls_per_evicted_page",
			      counters_how(rig->counters, "age_calls"));
		record_source("locks", locks_source(rig));
		record_source("tlb_flushes_per_evicted_page",
			      counters_how(rig->counters, "tlb_flushes"));
	}
	record_begin_sample(timed ? "timed" : "counted", rig->repeat);
	record_u64("hot_evicted", outcome->nr_hot);
	record_u64("cold_evicted", outcome->nr_cold);
	if (timed)
		record_number("ns_per_evicted_page",
			      (double)outcome->elapsed_ns / nr_evicted);
	record_number("calls_per_evicted_page", outcome->calls / nr_evicted);
	record_number("locks", locks_source(rig) ? outcome->locks : NAN);
	record_number("tlb_flushes_per_evicted_page",
		      outcome->flushes / nr_evicted);
	record_end();
}

static int sample_subject(struct subject *subject, enum hot_layout layout,
			  uint64_t repeat, bool timed)
{
	struct rig *rig = subject->rig;
	struct outcome outcome = {};
	int err;

	err = subject_attach_vm(subject, options.nr_vcpus);
	if (err)
		return err;
	/* Counters may be tracepoints, which would be timed too. */
	if (!timed) {
		err = rig_set_counters(rig, counter_names);
		if (err)
			return err;
	}
	err = cgroup_create_and_enter();
	if (err)
		return err;
	err = rig_populate(rig);
	if (err)
		return err;
	err = squeeze(subject, layout, &outcome);
	if (err)
		return err;

	rig->repeat = repeat;
	print_sample(rig, timed, &outcome);
	return subject_finish(subject);
}

/* Each sample has a new cgroup and VM, as reclaim learns from its past. */
static int run_sample(enum backing_type type, enum hot_layout layout,
		      uint64_t repeat, bool timed)
{
	struct subject subject;
	int err = subject_create(&subject, type, options.size);

	if (!err)
		err = sample_subject(&subject, layout, repeat, timed);
	subject_destroy(&subject);
	cgroup_destroy();
	return err;
}

static int run_case(enum backing_type type, enum hot_layout layout)
{
	static uint64_t done;
	uint64_t total = options.nr_repeats * __builtin_popcountll(layouts) *
			 __builtin_popcountll(options.backings);
	int err = 0;

	record_begin_case("reclaim");
	record_text("backing", backing_names[type]);
	record_u64("size", options.size);
	record_u64("vcpus", options.nr_vcpus);
	record_text("hot", layout_names[layout]);
	record_u64("evict", percent);
	record_u64("steps", nr_steps);
	headline_record_part();
	record_end();

	for (uint64_t repeat = 0;
	     headline_may_repeat(repeat, options.nr_repeats); repeat++) {
		err = run_sample(type, layout, repeat, false);
		if (err)
			return err;
		err = run_sample(type, layout, repeat, true);
		if (err)
			return err;
		record_progress(++done, total);
	}
	return 0;
}

static int run_reclaim(void)
{
	int err;

	if (is_chosen(options.backings, BACKING_HUGETLB))
		return misuse("--backing: hugetlb pages are never reclaimed");
	err = swap_check_available(options.size);
	if (err)
		return err;
	for_each_choice(type, options.backings) {
		for_each_choice(layout, layouts) {
			err = run_case(type, layout);
			if (err)
				return err;
		}
	}
	return 0;
}

SCENARIO(reclaim, "lower a half-idle guest's limit, and see which pages leave",
	 option_table, run_reclaim);
