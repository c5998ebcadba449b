// SPDX-License-Identifier: GPL-2.0-only
/* Provoke each cause of invalidation, and see which counters move. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runner/harness/compat.h"
#include "runner/harness/record.h"
#include "runner/harness/rig.h"
#include "runner/harness/scenario.h"
#include "runner/host/ksm.h"
#include "runner/host/numa.h"
#include "runner/host/swap.h"
#include "runner/measure/debugfs.h"

#define NUMA_TIMEOUT_NS (120 * NSEC_PER_SEC)
#define COUNTER_PREFIX "inval_"
#define CHECK "counted_under_its_cause"

static const struct opt option_table[] = { {} };

static int advise(struct rig *rig, int advice)
{
	if (madvise(rig->ram.hva, rig->ram.size, advice))
		return fail_errno(errno, "madvise(%d) failed", advice);
	return 0;
}

static int page_out(struct rig *rig)
{
	return advise(rig, MADV_PAGEOUT);
}

static int merge(struct rig *rig)
{
	int err;

	memset(rig->ram.hva, 1, 2 * host_page_size());
	err = ksm_offer(rig->ram.hva, rig->ram.size);
	if (err)
		return err;
	return ksm_merge();
}

/* The scanner runs in the tasks that it scans, as they use the processor. */
static int scan_for_numa(struct rig *rig)
{
	uint64_t deadline = now_ns() + NUMA_TIMEOUT_NS;
	int err = numa_start_balancing();
	struct counts counts;

	while (!err && now_ns() < deadline) {
		err = rig_sweep(rig, SWEEP_READ);
		counters_read(rig->counters, &counts);
		if (counts_get(&counts, "inval_numa") > 0)
			break;
	}
	if (err)
		return err;
	return numa_stop_balancing();
}

/* Wherever RAM starts out, one of the two moves it. */
static int migrate(struct rig *rig)
{
	int err = numa_bind(rig->ram.hva, rig->ram.size, 0);

	if (err)
		return err;
	return numa_bind(rig->ram.hva, rig->ram.size, 1);
}

static int collapse(struct rig *rig)
{
	int err;

	err = advise(rig, MADV_HUGEPAGE);
	if (err)
		return err;
	return advise(rig, MADV_COLLAPSE);
}

static int protect_one_page(struct rig *rig)
{
	return memory_protect(&rig->ram, 0, host_page_size(), PROT_READ);
}

static int discard(struct rig *rig)
{
	return advise(rig, MADV_DONTNEED);
}

static int copy_zero_page(struct rig *rig)
{
	volatile char *byte = rig->ram.hva;
	int err = discard(rig);

	if (err)
		return err;
	*byte = (char)(*byte + 1);
	return 0;
}

static const char *lacks_swap(void)
{
	if (!swap_free_bytes())
		return "there is no swap";
	return NULL;
}

static const char *lacks_ksm(void)
{
	if (!ksm_usable())
		return "KSM cannot be controlled";
	return NULL;
}

static const char *lacks_nodes(void)
{
	if (!numa_has_node(1))
		return "there is only one NUMA node";
	return NULL;
}

static const struct cause {
	const char *counter;
	int (*provoke)(struct rig *rig);
	const char *also; /* a counter that the same action may move */
	const char *(*obstacle)(void);
	enum backing_type backing;
} causes[] = {
	{ "inval_reclaim", page_out, .obstacle = lacks_swap },
	{ "inval_ksm", merge, .obstacle = lacks_ksm },
	{ "inval_numa", scan_for_numa, "inval_migration",
	  .obstacle = lacks_nodes },
	{ "inval_migration", migrate, .obstacle = lacks_nodes },
	{ "inval_collapse", .provoke = collapse },
	{ "inval_split", protect_one_page, "inval_protect",
	  .backing = BACKING_THP },
	{ "inval_protect", .provoke = protect_one_page },
	{ "inval_discard", .provoke = discard },
	{ "inval_other", copy_zero_page, .also = "inval_discard" },
};

static void check_cause(const struct cause *cause, const struct counts *counts)
{
	bool counted = counts_get(counts, cause->counter) > 0;
	const char *stray = NULL;

	record_begin_sample("provoked", 0);
	for (size_t i = 0; i < ARRAY_SIZE(causes); i++) {
		const char *name = causes[i].counter;
		double count = counts_get(counts, name);

		record_number(name, count);
		if (count != 0 && &causes[i] != cause &&
		    strcmp(name, cause->also ?: "") != 0)
			stray = name;
	}
	record_end();
	if (stray)
		record_check(CHECK, false, "%s moved", stray);
	else
		record_check(CHECK, counted, "%s did not move", cause->counter);
}

/* Compare each line of the debugfs file with the binary statistic of its name. */
static int check_views(struct rig *rig)
{
	const char *names[COUNTERS_MAX + 1] = {}, *differing = NULL;
	char text[2048], *rest = text, *line;
	double values[COUNTERS_MAX];
	struct counters *counters;
	struct counts counts;
	size_t nr = 0;
	int err = debugfs_read(rig->vm, "stage2_stats", text, sizeof(text));

	if (err)
		return fail_errno(-err, "cannot read stage2_stats in debugfs");
	while (nr < COUNTERS_MAX && (line = strsep(&rest, "\n"))) {
		names[nr] = strsep(&line, " ");
		values[nr++] = strtod(line ?: "nan", NULL);
	}

	err = counters_open(&counters, rig->vm, names);
	if (err)
		return err;
	counters_read(counters, &counts);
	while (nr--) {
		if (counts_get(&counts, names[nr]) != values[nr])
			differing = names[nr];
	}
	counters_close(counters);
	record_check("debugfs_matches_binary_stats", !differing, "'%s' differs",
		     differing ?: "");
	return 0;
}

static int provoke(struct rig *rig, const struct cause *cause)
{
	const char *obstacle = NULL;
	struct phase phase;
	int err;

	record_begin_case("causes");
	record_text("cause", cause->counter + strlen(COUNTER_PREFIX));
	record_end();

	if (!counters_how(rig->counters, cause->counter))
		obstacle = "this kernel does not count invalidations";
	else if (cause->obstacle)
		obstacle = cause->obstacle();
	if (obstacle) {
		record_skip(CHECK, "%s", obstacle);
		return 0;
	}

	err = numa_stop_balancing();
	if (err)
		return err;
	err = rig_populate(rig);
	if (err)
		return err;

	phase_begin(rig, &phase, cause->counter);
	err = cause->provoke(rig);
	if (err)
		return err;
	phase_end(&phase);
	check_cause(cause, &phase.counts);
	return check_views(rig);
}

static int run_causes(void)
{
	struct rig_options options = { .size = host_huge_page_size(),
				       .nr_vcpus = 1 };
	const char *names[ARRAY_SIZE(causes) + 1] = {};
	int err = 0;

	for (size_t i = 0; i < ARRAY_SIZE(causes); i++)
		names[i] = causes[i].counter;

	for (size_t i = 0; i < ARRAY_SIZE(causes); i++) {
		struct rig *rig;

		err = rig_create(&rig, &options, causes[i].backing);
		if (!err)
			err = rig_set_counters(rig, names);
		if (!err)
			err = provoke(rig, &causes[i]);
		rig_destroy(rig);
		if (err)
			return err;
		record_progress(i + 1, ARRAY_SIZE(causes));
	}
	return 0;
}

HOST_WIDE_SCENARIO(causes,
		   "check that each invalidation is counted under its cause",
		   option_table, run_causes, HOST_KSM | HOST_NUMA);
