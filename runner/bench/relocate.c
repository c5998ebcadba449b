// SPDX-License-Identifier: GPL-2.0-only
/*
 * The host puts all of a guest's memory in other pages, so KVM must drop every
 * mapping. The host's page tables are full again before the guest reads.
 */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "runner/harness/record.h"
#include "runner/harness/rig.h"
#include "runner/harness/scenario.h"
#include "runner/host/ksm.h"
#include "runner/host/numa.h"

enum way {
	BY_MIGRATION,
	BY_MERGING
};

static const char *const way_names[] = { "migration", "merging", NULL };

static struct rig_options options = { .backings = 1U << BACKING_ANON };
static uint64_t ways;

static const struct opt option_table[] = { RIG_SIZE_OPTIONS(&options),
					   { "by", OPT_LIST, &ways, "all",
					     .help = "what replaces the pages",
					     .choices = way_names },
					   {} };

static int nodes[2];

static int check_migrated(const struct memory *ram)
{
	for (uint64_t at = 0; at < ram->size; at += ram->granule) {
		int node, err = numa_find_page(ram->hva + at, &node);

		if (err)
			return err;
		if (node != nodes[1])
			return fail(EAGAIN,
				    "the page at %" PRIu64
				    " KiB did not move to node %d",
				    to_kib(at), nodes[1]);
	}
	return 0;
}

static int migrate(struct rig *rig)
{
	const struct memory *ram = &rig->ram;
	int err = numa_bind(ram->hva, ram->size, nodes[0]);

	if (err)
		return err;
	err = rig_populate(rig);
	if (err)
		return err;
	err = numa_bind(ram->hva, ram->size, nodes[1]);
	if (err)
		return err;
	return check_migrated(ram);
}

static int merge(struct rig *rig, struct memory *twins)
{
	const struct memory *ram = &rig->ram;
	int err = rig_populate(rig);

	if (err)
		return err;
	err = memory_alloc(twins, BACKING_ANON, 2 * ram->size);
	if (err)
		return err;
	memcpy(twins->hva, ram->hva, ram->size);
	memcpy(twins->hva + ram->size, ram->hva, ram->size);

	/* One page of each pair stays, and that must not be the guest's. */
	err = ksm_merge_twins(twins, twins, twins->nr_pages);
	if (err)
		return err;
	return ksm_merge_twins(ram, twins, ram->nr_pages);
}

static int run_repeat(struct rig *rig, enum way way, struct memory *twins)
{
	int err = memory_reset(&rig->ram);

	if (err)
		return err;
	if (way == BY_MIGRATION)
		err = migrate(rig);
	else
		err = merge(rig, twins);
	if (err)
		return err;

	err = rig_sample_sweep(rig, "read_after", SWEEP_READ);
	if (err)
		return err;
	err = rig_sample_sweep(rig, "control", SWEEP_READ);
	if (err)
		return err;
	return rig_sweep(rig, SWEEP_READ | SWEEP_BODY);
}

/* Returns NULL, or what the host lacks. */
static const char *enable(enum way way)
{
	if (way == BY_MIGRATION && !numa_find_two_nodes(nodes))
		return "one node";
	if (way == BY_MERGING && !ksm_usable())
		return "no KSM";
	return NULL;
}

static int run_case(struct rig *rig, unsigned int way)
{
	const char *lack = enable(way);

	rig_begin_case(rig, "relocate");
	record_text("by", way_names[way]);
	rig_end_case(rig);
	if (lack) {
		record_skip(way_names[way], "%s", lack);
		return 0;
	}

	for (; rig->repeat < options.nr_repeats; rig_end_repeat(rig)) {
		struct memory twins = {};
		int err = run_repeat(rig, way, &twins);

		memory_free(&twins);
		if (err)
			return err;
	}
	rig_finish(rig);
	return 0;
}

static int run_relocate(void)
{
	/* NUMA balancing would add faults of its own. */
	numa_exempt_process();
	return rig_run_cases(&options, ways, run_case);
}

HOST_WIDE_SCENARIO(relocate, "migrate or merge all of guest RAM, then read it",
		   option_table, run_relocate, HOST_KSM);
