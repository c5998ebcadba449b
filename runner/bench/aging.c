// SPDX-License-Identifier: GPL-2.0-only
/*
 * The cost of an MGLRU pass over guest RAM: first with no VM, then over the same
 * pages once a guest uses them, then against vCPUs that fault.
 */
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "runner/harness/aging_rig.h"
#include "runner/harness/record.h"
#include "runner/harness/scenario.h"
#include "runner/host/cgroup.h"
#include "runner/host/lru_gen.h"

/* A page is promoted from its second young pass on, and sorted from its fourth. */
#define WARM_UP_PASSES 6
/*
 * MGLRU keeps four generations, so every third pass also sorts the oldest one's
 * list. A sample is therefore three passes in a row.
 */
#define CYCLE 3

static uint64_t backing, size, nr_vcpus, nr_repeats;

static const struct opt option_table[] = {
	{ "backing", OPT_CHOICE, &backing, "anon", .help = "guest memory",
	  .choices = backing_names },
	{ "size", OPT_SIZE, &size, "32M", .help = "guest RAM", .min = MIB,
	  .max = 128 * GIB },
	{ "vcpus", OPT_NUMBER, &nr_vcpus, "1",
	  .help = "vCPUs, which share the pages out", .min = 1,
	  .max = GUEST_MAX_VCPUS },
	{ "repeats", OPT_NUMBER, &nr_repeats, "5",
	  .help = "times to measure each phase", .min = 1, .max = 10000 },
	{}
};

static const char *const counter_names[] = { "age_calls", "age_locks", NULL };
static const char *const wait_counters[] = { "notifier_lock_waits", NULL };

/*
 * Per page. The mean includes the pass that sorts, which does not involve KVM,
 * so a ratio of means understates what a VM adds.
 */
struct cost {
	double least_ns;
	double mean_ns;
};

struct bench {
	struct subject subject;
	struct lru_gen lru;
	struct memory fresh; /* what the faulting vCPUs touch */
	struct cost *no_vm; /* by repeat */
	uint64_t fewest_promoted;
	uint64_t nr_samples;
};

static double per_page(const struct bench *bench, double value)
{
	return value / (double)bench->subject.rig->ram.nr_pages;
}

static void note_progress(struct bench *bench)
{
	record_progress(++bench->nr_samples, 4 * nr_repeats);
}

/* The guest reads every page, or the host does while there is no guest. */
static int make_young(struct bench *bench)
{
	struct rig *rig = bench->subject.rig;
	int err = subject_flush_tlb(&bench->subject, rig->vm);

	if (err)
		return err;
	if (rig->vm)
		return rig_sweep(rig, SWEEP_READ);
	for (uint64_t i = 0; i < rig->ram.nr_pages; i++)
		(void)*(volatile char *)subject_page(&bench->subject, i);
	return 0;
}

static int warm_up(struct bench *bench)
{
	int err;

	for (int i = 0; i < WARM_UP_PASSES; i++) {
		err = make_young(bench);
		if (err)
			return err;
		err = lru_gen_pass(&bench->lru);
		if (err)
			return err;
	}
	return 0;
}

/* A pass that missed pages would be cheap for the wrong reason. */
static int note_promoted(struct bench *bench)
{
	uint64_t nr;
	int err = lru_gen_promoted(&nr);

	if (nr < bench->fewest_promoted)
		bench->fewest_promoted = nr;
	return err;
}

static int time_pass(struct bench *bench, double *ns_per_page)
{
	struct lru_gen_command pass;
	uint64_t start_ns;
	int err;

	err = lru_gen_prepare(&pass);
	if (err)
		return err;
	err = make_young(bench);
	if (err)
		return err;

	start_ns = now_ns();
	err = lru_gen_run(&bench->lru, &pass);
	*ns_per_page = per_page(bench, (double)(now_ns() - start_ns));
	if (err)
		return err;
	return note_promoted(bench);
}

static int time_cycle(struct bench *bench, struct cost *cost)
{
	*cost = (struct cost){ .least_ns = INFINITY };
	for (int i = 0; i < CYCLE; i++) {
		double ns;
		int err = time_pass(bench, &ns);

		if (err)
			return err;
		cost->least_ns = fmin(cost->least_ns, ns);
		cost->mean_ns += ns / CYCLE;
	}
	return 0;
}

/* No tracepoint may be attached meanwhile: it would be timed too. */
static int run_timed(struct bench *bench, const char *name)
{
	struct cost cost;
	int err = warm_up(bench);

	if (err)
		return err;
	for (uint64_t repeat = 0; repeat < nr_repeats; repeat++) {
		struct cost *no_vm = &bench->no_vm[repeat];

		err = time_cycle(bench, &cost);
		if (err)
			return err;
		record_begin_sample(name, repeat);
		record_number("ns_per_page", cost.least_ns);
		record_number("mean_ns_per_page", cost.mean_ns);
		if (bench->subject.rig->vm) {
			record_number("ns_over_no_vm",
				      cost.least_ns / no_vm->least_ns);
			record_number("mean_ns_over_no_vm",
				      cost.mean_ns / no_vm->mean_ns);
		} else {
			*no_vm = cost;
		}
		record_end();
		note_progress(bench);
	}
	return 0;
}

static int sample_counts(struct bench *bench)
{
	struct rig *rig = bench->subject.rig;
	double calls, locks;
	struct lru_gen_command pass;
	struct phase phase;
	int err;

	err = lru_gen_prepare(&pass);
	if (err)
		return err;
	err = make_young(bench);
	if (err)
		return err;
	phase_begin(rig, &phase, "counted");
	err = lru_gen_run(&bench->lru, &pass);
	phase_end(&phase);
	if (err)
		return err;

	calls = counts_get(&phase.counts, "age_calls");
	locks = counts_get(&phase.counts, "age_locks");
	record_begin_sample(phase.name, rig->repeat);
	record_number("calls_per_page", per_page(bench, calls));
	record_number("locks", locks);
	record_number("locks_per_call", locks / calls);
	record_end();
	return note_promoted(bench);
}

static int run_counted(struct bench *bench)
{
	struct rig *rig = bench->subject.rig;
	int err = rig_set_counters(rig, counter_names);

	if (err)
		return err;
	record_source("calls_per_page",
		      counters_how(rig->counters, "age_calls"));
	record_source("locks", counters_how(rig->counters, "age_locks"));
	record_source("locks_per_call",
		      counters_how(rig->counters, "age_locks"));
	for (rig->repeat = 0; rig->repeat < nr_repeats; rig->repeat++) {
		err = sample_counts(bench);
		if (err)
			return err;
		note_progress(bench);
	}
	return 0;
}

/* The vCPUs fault in fresh pages, while passes run back to back if @aging. */
static int sample_faults(struct bench *bench, const char *name, bool aging)
{
	struct rig *rig = bench->subject.rig;
	struct guest_cmd cmd = {
		.work = WORK_SWEEP,
		.flags = SWEEP_WRITE | SWEEP_TIMED,
		.gpa = SPARE_GPA,
		.nr_pages = bench->fresh.nr_pages,
	};
	uint64_t nr_passes = 0;
	struct phase phase;
	int guest_err,
		err = memory_discard(&bench->fresh, 0, bench->fresh.size);

	if (err)
		return err;

	phase_begin(rig, &phase, name);
	vm_start(rig->vm, &cmd);
	if (aging) {
		do {
			err = lru_gen_pass(&bench->lru);
			nr_passes++;
		} while (!err && vm_is_busy(rig->vm));
	}
	guest_err = rig_wait(rig);
	phase_end(&phase);
	if (guest_err)
		return guest_err;
	if (err)
		return err;

	record_begin_sample(name, rig->repeat);
	rig_record_guest(rig, &phase);
	if (aging) {
		record_u64("passes", nr_passes);
		record_number("lock_waits",
			      counts_get(&phase.counts, "notifier_lock_waits"));
	}
	record_end();
	return 0;
}

static int run_faulting(struct bench *bench)
{
	struct rig *rig = bench->subject.rig;
	int ret = memory_alloc(&bench->fresh, BACKING_ANON, rig->ram.size / 8);

	if (ret)
		return ret;
	ret = vm_add_slot(rig->vm, SPARE_GPA, bench->fresh.hva,
			  bench->fresh.size, 0);
	if (ret < 0)
		return ret;

	ret = rig_set_counters(rig, wait_counters);
	if (ret)
		return ret;
	for (rig->repeat = 0; rig->repeat < nr_repeats; rig->repeat++) {
		ret = sample_faults(bench, "faults_alone", false);
		if (ret)
			return ret;
		ret = sample_faults(bench, "faults_while_aging", true);
		if (ret)
			return ret;
		note_progress(bench);
	}
	return 0;
}

static int run_bench(struct bench *bench)
{
	struct subject *subject = &bench->subject;
	int err;

	err = cgroup_create_and_enter();
	if (err)
		return err;
	err = lru_gen_open(&bench->lru);
	if (err)
		return err;
	err = subject_create(subject, backing, size);
	if (err)
		return err;

	record_begin_case("aging");
	record_text("backing", backing_names[backing]);
	record_u64("size", subject->rig->ram.size);
	record_u64("vcpus", nr_vcpus);
	record_end();

	/*
	 * A process keeps paying for notifiers after its last VM has gone. So the
	 * control comes first, and a run has only one case.
	 */
	err = subject_fill(subject);
	if (err)
		return err;
	err = run_timed(bench, "no_vm");
	if (err)
		return err;
	err = subject_attach_vm(subject, nr_vcpus);
	if (err)
		return err;
	err = run_timed(bench, "vm");
	if (err)
		return err;
	err = run_counted(bench);
	if (err)
		return err;
	err = run_faulting(bench);
	if (err)
		return err;

	record_check("every_page_found_young",
		     bench->fewest_promoted >= subject->rig->ram.nr_pages,
		     "one pass promoted %" PRIu64 " of %" PRIu64 " pages",
		     bench->fewest_promoted, subject->rig->ram.nr_pages);
	return subject_finish(subject);
}

static int run_aging(void)
{
	struct bench bench = { .fewest_promoted = UINT64_MAX };
	int err;

	if (backing == BACKING_HUGETLB)
		return misuse("--backing: hugetlb pages are never aged");
	if (!lru_gen_has(LRU_GEN_CORE | LRU_GEN_WALK)) {
		record_skip("aging", LRU_GEN_NO_WALK);
		return 0;
	}

	bench.no_vm = calloc(nr_repeats, sizeof(*bench.no_vm));
	if (!bench.no_vm)
		return fail_errno(ENOMEM, "cannot set up the scenario");
	err = run_bench(&bench);
	subject_destroy(&bench.subject);
	memory_free(&bench.fresh);
	lru_gen_close(&bench.lru);
	free(bench.no_vm);
	return err;
}

SCENARIO(aging, "time MGLRU's passes over guest RAM, and faults during them",
	 option_table, run_aging);
