// SPDX-License-Identifier: GPL-2.0-only
/*
 * For unstall check --probe: provoke each stall, and see if it happens.
 *
 * A phase is named after its stall and has one metric, which is about 1 on a
 * kernel without the fix and 0 with it. Each test has a control that really
 * unmaps, and gives no value unless it sees that. Nothing is timed, so load
 * changes no verdict, and no setting of the host is touched.
 */
#include <math.h>

#include "runner/harness/record.h"
#include "runner/harness/scenario.h"
#include "runner/host/numa.h"
#include "runner/measure/retries.h"
#include "runner/tools/probe/probe.h"

static const struct opt option_table[] = { {} };

static const struct test {
	const char *stall, *metric;
	int (*run)(struct rig *rig, struct outcome *outcome);
} tests[] = {
	{ "release", "refaults_per_page", probe_release },
	{ "protect", "refaults_per_page", probe_protect },
	{ "huge-split", "refaults_per_page", probe_huge_split },
	{ "vma-split", "refaults_per_page", probe_vma_split },
	{ "restore", "faults_per_page", probe_restore },
	{ "retry", "retries_per_fault", probe_retry },
	{ "retry-lock", "locked_retries_per_fault", probe_retry_lock },
	{ "numa-scan", "refaults_per_page", probe_numa_scan },
	{ "aging-lock", "locks_per_page", probe_aging_lock },
};

int probe_create_rig(struct rig **rigp)
{
	struct rig_options options = {
		.size = ALIGN_UP(PROBE_MIN_PAGES * host_page_size(),
				 host_huge_page_size()),
		.nr_vcpus = 1,
		.counters = retry_counter_names,
	};

	return rig_create(rigp, &options, BACKING_ANON);
}

static int run_test(const struct test *test)
{
	struct outcome outcome = { .value = NAN };
	struct rig *rig;
	int err = probe_create_rig(&rig);

	if (err)
		return err;
	if (counters_how(rig->counters, "stage2_faults"))
		err = test->run(rig, &outcome);
	else
		outcome.obstacle =
			"counting faults takes tracefs and root here";
	rig_destroy(rig);
	if (err)
		return err;

	if (!outcome.obstacle && isnan(outcome.value))
		outcome.obstacle = "this kernel does not count it";
	if (outcome.obstacle) {
		record_skip(test->stall, "%s", outcome.obstacle);
		return 0;
	}
	record_begin_sample(test->stall, 0);
	record_number(test->metric, outcome.value);
	record_end();
	return 0;
}

static int run_probe(void)
{
	int err;

	/* NUMA balancing would add faults. */
	numa_exempt_process();

	record_begin_case("probe");
	record_end();
	for (size_t i = 0; i < ARRAY_SIZE(tests); i++) {
		record_progress(i, ARRAY_SIZE(tests));
		err = run_test(&tests[i]);
		if (err)
			return err;
	}
	return 0;
}

SCENARIO(probe, "provoke each stall, for unstall check --probe", option_table,
	 run_probe);
