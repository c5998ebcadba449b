// SPDX-License-Identifier: GPL-2.0-only
/*
 * Every backing against every change of permission. A case is a backing, a
 * range and a state of dirty logging; each action is one check of it.
 */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "runner/harness/bitmap.h"
#include "runner/harness/record.h"
#include "runner/harness/scenario.h"
#include "runner/harness/vm_features.h"
#include "runner/measure/debugfs.h"
#include "runner/selftests/matrix/matrix.h"

#define MAX_CHOICES 64

static const char *source_names[MAX_CHOICES], *action_names[MAX_CHOICES];
static const char *const logging_names[] = { "off", "on", NULL };
static const char *const range_names[] = {
	[RANGE_STRADDLE] = "straddle",
	[RANGE_INNER] = "inner",
	[RANGE_WHOLE] = "whole",
	NULL,
};

static uint64_t chosen_sources, chosen_actions, chosen_logging, chosen_ranges;
static uint64_t features, max_failures, nr_failures;
static const char *dir;

static const struct opt option_table[] = {
	{ "backing", OPT_LIST, &chosen_sources, "all", .help = "guest memory",
	  .choices = source_names },
	{ "action", OPT_LIST, &chosen_actions, "all",
	  .help = "what the host does", .choices = action_names },
	{ "logging", OPT_LIST, &chosen_logging, "all",
	  .help = "KVM's dirty logging", .choices = logging_names },
	{ "range", OPT_LIST, &chosen_ranges, "straddle",
	  .help = "how the action lies across huge pages",
	  .choices = range_names },
	VM_FEATURES_OPTION(&features),
	{ "failures", OPT_NUMBER, &max_failures, "3", .min = 1,
	  .help = "give up after this many" },
	{ .name = "dir",
	  .type = OPT_TEXT,
	  .text = &dir,
	  .help = "a folder on a disk, for the backings that are files" },
	{}
};

/* Options are parsed before the scenario is called. */
static void __attribute__((constructor)) list_choices(void)
{
	for (size_t i = 0; sources[i].name; i++)
		source_names[i] = sources[i].name;
	for (size_t i = 0; actions[i].name; i++)
		action_names[i] = actions[i].name;
}

static void bench_close(struct bench *bench)
{
	vm_destroy(bench->vm);
	memory_free(&bench->ram);
	memory_free(&bench->twin);
	memory_free(&bench->list);
	free(bench->bitmap);
	*bench = (struct bench){};
}

static int bench_open(struct bench *bench)
{
	uint64_t size = NR_UNITS * MEMORY_HUGE_SIZE;
	int ret;

	ret = memory_alloc(&bench->ram, BACKING_ANON, size);
	if (ret)
		return ret;
	ret = memory_alloc(&bench->twin, BACKING_ANON, size);
	if (ret)
		return ret;
	ret = memory_alloc(&bench->list, BACKING_MEMFD,
			   sizeof(struct probe_list));
	if (ret)
		return ret;
	ret = vm_create_with(&bench->vm, NR_VCPUS, features);
	if (ret)
		return ret;

	bench->dir = dir;
	bench->has_checker = checker_covers(bench->vm);
	bench->bitmap = malloc(bitmap_bytes(bench->ram.nr_pages));
	if (!bench->bitmap)
		return fail_errno(ENOMEM, "cannot allocate a bitmap");

	bench->slot =
		vm_add_slot(bench->vm, GUEST_RAM, bench->ram.hva, size, 0);
	if (bench->slot < 0)
		return bench->slot;
	ret = vm_add_slot(bench->vm, GUEST_RAM + size, bench->list.hva,
			  bench->list.size, 0);
	if (ret < 0)
		return ret;

	/* Map the list now, so that sweeps do not count it as a trial's. */
	return vcpu_store(&bench->vm->vcpus[0], GUEST_RAM + size, 0);
}

static const char *action_lacks(const struct action *action,
				const struct source *source)
{
	const char *reason = NULL;

	if (action->lacks)
		reason = action->lacks(source);
	if (!reason && action->tracker->lacks)
		reason = action->tracker->lacks(source);
	return reason;
}

/* NAN if the kernel does not count them. */
static double count_mapped_around(const struct bench *bench)
{
	uint64_t nr_pages;

	if (debugfs_read_field(bench->vm, "stage2_stats",
			       "stage2_mapped_around", &nr_pages))
		return NAN;
	return (double)nr_pages;
}

/* After a failure nothing is known of the VM, so the next trial gets its own. */
static int run_action(struct trial trial, enum range_shape shape)
{
	const char *name = trial.action->name;
	const char *lack = action_lacks(trial.action, trial.source);
	int err;

	if (lack) {
		record_skip(name, "%s", lack);
		return 0;
	}
	trial.tally->mapped_around -= count_mapped_around(trial.bench);
	err = trial_run(&trial, shape);
	trial.tally->mapped_around += count_mapped_around(trial.bench);
	if (record_check(name, !err, "%s",
			 trial.failed ? trial.reason : strerror(-err)))
		return 0;
	if (++nr_failures >= max_failures)
		return fail(ECANCELED, "too many failures: giving up");
	bench_close(trial.bench);
	return bench_open(trial.bench);
}

static void record_tally(const struct bench *bench, const struct tally *tally)
{
	record_begin_sample("all", 0);
	record_u64("reads_verified", tally->reads);
	record_u64("writes_verified", tally->writes);
	record_u64("reports", tally->reports);
	record_number("mapped_around", tally->mapped_around);
	if (bench->has_checker) {
		record_u64("entries_swept", tally->entries_swept);
		record_u64("entries_checked", tally->entries_checked);
		record_u64("most_entries", tally->most_entries);
	}
	record_end();
	if (!bench->has_checker)
		record_skip("checker", "no checker");
}

static int run_case(struct bench *bench, const struct source *source,
		    bool logging, enum range_shape shape)
{
	const char *lack = vm_features_lack(features, source->kind);
	struct tally tally = {};

	if (!lack)
		lack = source_enable(source, dir);

	record_begin_case("matrix");
	record_text("backing", source->name);
	record_text("logging", logging_names[logging]);
	record_text("range", range_names[shape]);
	record_vm_features(features);
	record_end();
	if (lack) {
		record_skip("backing", "%s", lack);
		return 0;
	}

	for_each_choice(index, chosen_actions) {
		int err = run_action((struct trial){ .bench = bench,
						     .source = source,
						     .action = &actions[index],
						     .tally = &tally,
						     .logging = logging },
				     shape);

		if (err)
			return err;
	}
	if (tally.reads)
		record_tally(bench, &tally);
	return 0;
}

static int run_source(struct bench *bench, const struct source *source)
{
	int err;

	for_each_choice(logging, chosen_logging) {
		for_each_choice(shape, chosen_ranges) {
			err = run_case(bench, source, logging, shape);
			if (err)
				return err;
		}
	}
	return 0;
}

static int run_matrix(void)
{
	struct bench bench = {};
	uint64_t done = 0;
	int err = bench_open(&bench);

	if (err)
		goto out;
	for_each_choice(index, chosen_sources) {
		err = run_source(&bench, &sources[index]);
		if (err)
			goto out;
		record_progress(++done, __builtin_popcountll(chosen_sources));
	}
out:
	bench_close(&bench);
	return err;
}

HOST_WIDE_SCENARIO(matrix,
		   "check each change of permission on each kind of memory",
		   option_table, run_matrix,
		   HOST_KSM | HOST_THP | HOST_HUGETLB);
