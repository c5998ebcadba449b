// SPDX-License-Identifier: GPL-2.0-only
/* What one second-stage fault costs when nothing disturbs it. */
#include "runner/harness/record.h"
#include "runner/harness/rig.h"
#include "runner/harness/scenario.h"

/* More than the kernel remembers, so that its history is full. */
#define NR_DISCARDS 64

static struct rig_options options;

static const struct opt option_table[] = { RIG_SIZE_OPTIONS(&options), {} };

/*
 * A fault on a resident page is the cheapest, so it shows added work most. The
 * host has only alternate pages, so that no fault can map a neighbour too.
 */
static const struct kind {
	const char *name;
	const char *count_name;
	bool resident;
	uint32_t access;
} kinds[] = {
	{ "write_fresh", "write_fresh_counted", false, SWEEP_WRITE },
	{ "write_resident", "write_resident_counted", true, SWEEP_WRITE },
	{ "read_resident", "read_resident_counted", true, SWEEP_READ },
};

static int drop_mappings(struct rig *rig, const struct kind *kind)
{
	const struct memory *ram = &rig->ram;
	int err = memory_discard(ram, 0, ram->size);

	if (err)
		return err;
	for (uint64_t i = 0; i < NR_DISCARDS; i++) {
		err = memory_discard(ram, 2 * i % ram->nr_pages * ram->granule,
				     ram->granule);
		if (err)
			return err;
	}
	rig->stride = kind->resident ? 2 : 1;
	if (kind->resident)
		rig_host_write(rig);
	return 0;
}

static int run_kind(struct rig *rig, const struct kind *kind, bool counting)
{
	int err = drop_mappings(rig, kind);
	double nr_pages = (double)rig_nr_visits(rig);
	struct phase phase;

	if (err)
		return err;
	phase_begin(rig, &phase, kind->name);
	err = rig_sweep(rig, kind->access);
	if (err)
		return err;
	phase_end(&phase);

	if (counting) {
		double faults = counts_get(&phase.counts, "stage2_faults");

		record_begin_sample(kind->count_name, 0);
		record_number("faults_per_page", faults / nr_pages);
	} else {
		record_begin_sample(kind->name, rig->repeat);
		record_number("fault_ns", rig->result.elapsed_ns *
						  rig->vm->nr_vcpus / nr_pages);
	}
	record_end();
	return 0;
}

static int run_kinds(struct rig *rig, bool counting)
{
	int err;

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		err = run_kind(rig, &kinds[i], counting);
		if (err)
			return err;
	}
	return 0;
}

/* First show that each page takes one fault, then time those faults. */
static int run_case(struct rig *rig, unsigned int variant)
{
	int err;

	(void)variant;
	rig_begin_case(rig, "fault");
	rig_end_case(rig);

	err = run_kinds(rig, true);
	if (err)
		return err;
	err = rig_stop_counting(rig);
	if (err)
		return err;
	for (; rig->repeat < options.nr_repeats; rig_end_repeat(rig)) {
		err = run_kinds(rig, false);
		if (err)
			return err;
	}
	rig_finish(rig);
	return 0;
}

static int run_fault(void)
{
	options.backings = 1U << BACKING_ANON;
	return rig_run_cases(&options, 1, run_case);
}

SCENARIO(fault, "time second-stage faults that nothing disturbs", option_table,
	 run_fault);
