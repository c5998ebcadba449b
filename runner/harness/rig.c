// SPDX-License-Identifier: GPL-2.0-only
#include "runner/harness/rig.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "runner/harness/record.h"
#include "runner/measure/debugfs.h"
#include "runner/measure/hist.h"

static const char *const counter_names[] = {
	"stage2_faults",    "tlb_flushes",
	"notifier_locks",   "stage2_pages_zapped",
	"inval_skipped",    "inval_write_protected",
	"inval_split_kept", "inval_protect",
	"inval_split",	    NULL,
};

/* Counters from this index on exist only in the patched kernel. */
#define FIRST_DETAIL 3

const char *const rig_nesting_names[] = { "no", "huge", "small", NULL };

const char *const rig_access_names[] = { "read", "write", "both", NULL };
const uint32_t rig_access_flags[] = { SWEEP_READ, SWEEP_WRITE,
				      SWEEP_READ | SWEEP_WRITE };

int rig_add_slot(struct rig *rig)
{
	rig->slot =
		vm_add_slot(rig->vm, GUEST_RAM, rig->ram.hva, rig->ram.size, 0);
	if (rig->slot < 0)
		return rig->slot;
	return 0;
}

static int create_vm(struct rig *rig, const struct rig_options *options)
{
	uint64_t features = options->features;

	rig->nesting = options->nesting;
	if (rig->nesting == NESTING_HUGE)
		features |= VM_NESTED;
	if (rig->nesting == NESTING_SMALL)
		features |= VM_NESTED_SMALL;
	return vm_create_prepared(&rig->vm, options->nr_vcpus, features,
				  options->prepare_vm);
}

static int rig_init(struct rig *rig, const struct rig_options *options)
{
	int err;

	err = memory_alloc(&rig->ram, rig->backing, options->size);
	if (err)
		return err;
	err = create_vm(rig, options);
	if (err)
		return err;
	err = rig_add_slot(rig);
	if (err)
		return err;
	return counters_open(&rig->counters, rig->vm,
			     options->counters ?: counter_names);
}

int rig_create(struct rig **rigp, const struct rig_options *options,
	       enum backing_type type)
{
	struct rig *rig = calloc(1, sizeof(*rig));
	int err;

	*rigp = NULL;
	if (!rig)
		return fail_errno(ENOMEM, "cannot set up the scenario");
	rig->backing = type;
	rig->stride = 1;
	err = rig_init(rig, options);
	if (err) {
		rig_destroy(rig);
		return err;
	}
	*rigp = rig;
	return 0;
}

void rig_destroy(struct rig *rig)
{
	if (!rig)
		return;
	counters_close(rig->counters);
	vm_destroy(rig->vm);
	memory_free(&rig->ram);
	free(rig);
}

int rig_run_cases(const struct rig_options *options, uint64_t variants,
		  int (*run_case)(struct rig *rig, unsigned int variant))
{
	uint64_t nr_cases = (uint64_t)__builtin_popcountll(options->backings) *
			    __builtin_popcountll(variants);
	uint64_t done = 0;

	if (options->nesting == NESTING_SMALL && options->size > GIB)
		return misuse("--size: the most for --nested=small is 1G");

	for_each_choice(type, options->backings) {
		for_each_choice(variant, variants) {
			struct rig *rig;
			int err = rig_create(&rig, options, type);

			if (err)
				return err;
			rig->repeats_before = done++ * options->nr_repeats;
			rig->repeats_in_all = nr_cases * options->nr_repeats;
			err = run_case(rig, variant);
			rig_destroy(rig);
			if (err)
				return err;
		}
	}
	return 0;
}

void rig_end_repeat(struct rig *rig)
{
	rig->repeat++;
	record_progress(rig->repeats_before + rig->repeat, rig->repeats_in_all);
}

int rig_set_counters(struct rig *rig, const char *const *names)
{
	counters_close(rig->counters);
	return counters_open(&rig->counters, rig->vm, names);
}

int rig_stop_counting(struct rig *rig)
{
	static const char *const none[] = { NULL };

	return rig_set_counters(rig, none);
}

void rig_begin_case(const struct rig *rig, const char *scenario)
{
	record_begin_case(scenario);
	record_text("backing", backing_names[rig->backing]);
	record_u64("size", rig->ram.size);
	record_u64("vcpus", rig->vm->nr_vcpus);
}

void rig_end_case(const struct rig *rig)
{
	const char *faults = counters_how(rig->counters, "stage2_faults");
	const char *flushes = counters_how(rig->counters, "tlb_flushes");
	const char *locks = counters_how(rig->counters, "notifier_locks");

	if (rig->nesting != NESTING_NONE)
		record_text("nested", rig_nesting_names[rig->nesting]);
	record_end();
	record_source("faults", faults);
	record_source("faults_per_page", faults);
	record_source("tlb_flushes", flushes);
	record_source("tlb_flushes_per_call", flushes);
	record_source("locks_per_call", locks);
}

static void check_stage2(const struct rig *rig)
{
	struct checker_counts counts;

	if (checker_sweep(rig->vm, &counts) || !counts.checked)
		return;
	record_check("stage2_matches_host", !counts.violations,
		     "%" PRIu64 " violations in %" PRIu64 " entries",
		     counts.violations, counts.checked);
}

void rig_finish(struct rig *rig)
{
	for (int i = 0; i < RIG_MAX_PHASES && rig->curves[i].phase; i++)
		record_latency(rig->curves[i].phase, &rig->curves[i].hist,
			       rig->vm->ns_per_tick);
	record_check("guest_data", !rig->wrong_bytes,
		     "%" PRIu64
		     " wrong bytes, the first in the page at %#" PRIx64,
		     rig->wrong_bytes, rig->first_wrong_gpa);
	check_stage2(rig);
}

void rig_start_sweep(struct rig *rig, uint32_t flags)
{
	struct guest_cmd cmd = {
		.work = WORK_SWEEP,
		.flags = flags,
		.gpa = GUEST_RAM,
		.nr_pages = rig->ram.nr_pages,
		.step = rig->stride,
		.expect = rig->generation,
	};

	if (flags & SWEEP_WRITE)
		cmd.generation = ++rig->generation;
	vm_start(rig->vm, &cmd);
}

int rig_wait(struct rig *rig)
{
	int err = vm_wait(rig->vm, &rig->result);

	if (!rig->wrong_bytes)
		rig->first_wrong_gpa = rig->result.first_wrong_gpa;
	rig->wrong_bytes += rig->result.wrong_bytes;
	return err;
}

int rig_sweep(struct rig *rig, uint32_t flags)
{
	rig_start_sweep(rig, flags);
	return rig_wait(rig);
}

int rig_populate(struct rig *rig)
{
	int err;

	err = rig_sweep(rig, SWEEP_WRITE | SWEEP_BODY);
	if (err)
		return err;
	return memory_verify(&rig->ram);
}

void rig_fill(const struct memory *memory, uint32_t generation)
{
	uint64_t page_size = host_page_size();

	for (uint64_t id = 0; id < memory->nr_pages; id++) {
		uint64_t *page = (uint64_t *)(memory->hva + id * page_size);

		*page = page_stamp(id, generation);
		page_fill_body(page, page_size, id);
	}
}

uint64_t rig_nr_visits(const struct rig *rig)
{
	return (rig->ram.nr_pages + rig->stride - 1) / rig->stride;
}

void rig_host_write(struct rig *rig)
{
	uint64_t page_size = host_page_size();

	rig->generation++;
	for (uint64_t id = 0; id < rig->ram.nr_pages; id += rig->stride)
		*(volatile uint64_t *)(rig->ram.hva + id * page_size) =
			page_stamp(id, rig->generation);
}

void phase_begin(struct rig *rig, struct phase *phase, const char *name)
{
	phase->name = name;
	counters_read(rig->counters, &phase->counts);
	phase->start_ns = now_ns();
}

void phase_end(struct phase *phase)
{
	phase->elapsed_ns = now_ns() - phase->start_ns;
	counts_since(&phase->counts);
}

void rig_record_counts(const struct rig *rig, const struct phase *phase)
{
	double faults = counts_get(&phase->counts, "stage2_faults");

	record_number("faults", faults);
	record_number("faults_per_page", faults / (double)rig_nr_visits(rig));
	record_number("tlb_flushes", counts_get(&phase->counts, "tlb_flushes"));
}

static void add_to_curve(struct rig *rig, const char *phase)
{
	for (int i = 0; i < RIG_MAX_PHASES; i++) {
		if (!rig->curves[i].phase)
			rig->curves[i].phase = phase;
		if (!strcmp(rig->curves[i].phase, phase)) {
			hist_merge(&rig->curves[i].hist, &rig->result.hist);
			return;
		}
	}
}

void rig_record_guest(struct rig *rig, const struct phase *phase)
{
	record_number("accesses_per_s", rig->result.accesses_per_s);
	record_percentiles(&rig->result.hist, rig->vm->ns_per_tick);
	record_u64("wrong_bytes", rig->result.wrong_bytes);
	add_to_curve(rig, phase->name);
}

void rig_sample_host(struct rig *rig, struct phase *phase, uint64_t nr_calls)
{
	const struct counts *counts = &phase->counts;
	double calls = (double)nr_calls;

	phase_end(phase);
	record_begin_sample(phase->name, rig->repeat);
	record_u64("calls", nr_calls);
	record_u64("elapsed_ns", phase->elapsed_ns);
	record_number("locks_per_call",
		      counts_get(counts, "notifier_locks") / calls);
	record_number("tlb_flushes_per_call",
		      counts_get(counts, "tlb_flushes") / calls);
	for (int i = FIRST_DETAIL; counter_names[i]; i++)
		record_number(counter_names[i],
			      counts_get(counts, counter_names[i]));
	record_end();
}

int rig_sample_sweep(struct rig *rig, const char *name, uint32_t flags)
{
	struct phase phase;
	int err;

	phase_begin(rig, &phase, name);
	err = rig_sweep(rig, flags | SWEEP_TIMED);
	if (err)
		return err;
	phase_end(&phase);

	record_begin_sample(name, rig->repeat);
	rig_record_counts(rig, &phase);
	rig_record_guest(rig, &phase);
	record_end();
	return 0;
}
