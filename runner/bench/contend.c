// SPDX-License-Identifier: GPL-2.0-only
/* One large invalidation, against vCPUs that fault inside it. */
#include <errno.h>
#include <inttypes.h>
#include <sched.h>

#include "runner/harness/record.h"
#include "runner/harness/rig.h"
#include "runner/harness/scenario.h"
#include "runner/measure/debugfs.h"
#include "runner/measure/retries.h"

#define ZAP_HOOK "zap_gfn_range"

enum origin {
	FROM_MM,
	FROM_KVM
};

static const char *const origin_names[] = { "mm", "kvm", NULL };

static struct rig_options options;
static uint64_t origins;

static const struct opt option_table[] = {
	RIG_OPTIONS(&options),
	{ "from", OPT_LIST, &origins, "mm",
	  .help = "MADV_DONTNEED, or kvm_zap_gfn_range() by its test hook",
	  .choices = origin_names },
	{}
};

static const char *const counter_names[] = { RETRY_COUNTERS, "inval_yields",
					     NULL };

/* Quiet. */
static int zap_gfn_range(const struct rig *rig)
{
	uint64_t first = GUEST_RAM / host_page_size();

	return debugfs_write(rig->vm, ZAP_HOOK, "%" PRIu64 " %" PRIu64, first,
			     first + rig->ram.nr_pages);
}

static int invalidate(const struct rig *rig, enum origin origin)
{
	int err;

	if (origin == FROM_MM)
		return memory_discard(&rig->ram, 0, rig->ram.size);
	err = zap_gfn_range(rig);
	if (err)
		return fail_errno(-err, "cannot write to " ZAP_HOOK);
	return 0;
}

static void start_writers(struct rig *rig)
{
	rig_start_sweep(rig, SWEEP_WRITE | SWEEP_LOOP);
	for (unsigned int i = 0; i < rig->vm->nr_vcpus; i++) {
		struct vcpu *vcpu = &rig->vm->vcpus[i];

		while (vcpu->ctl->cmd.nr_pages && !vcpu_progress(vcpu) &&
		       vcpu_is_busy(vcpu))
			sched_yield();
	}
}

/* All of RAM is mapped in the guest before this, and again after it. */
static int run_phase(struct rig *rig, struct phase *phase, enum origin origin,
		     bool contended)
{
	int err, guest_err = 0;

	if (contended)
		start_writers(rig);
	phase_begin(rig, phase, phase->name);
	err = invalidate(rig, origin);
	phase_end(phase);
	if (contended) {
		vm_stop(rig->vm);
		guest_err = rig_wait(rig);
	}
	if (err)
		return err;
	if (guest_err)
		return guest_err;
	return rig_sweep(rig, SWEEP_WRITE);
}

static int sample_time(struct rig *rig, enum origin origin, bool contended)
{
	struct phase phase = { .name = contended ? "contended" : "alone" };
	int err = run_phase(rig, &phase, origin, contended);

	if (err)
		return err;
	record_begin_sample(phase.name, rig->repeat);
	record_u64("invalidation_ns", phase.elapsed_ns);
	record_end();
	return 0;
}

static int sample_counts(struct rig *rig, enum origin origin)
{
	struct phase phase = { .name = "counted" };
	int err = run_phase(rig, &phase, origin, true);

	if (err)
		return err;
	record_begin_sample(phase.name, rig->repeat);
	record_number("yields", counts_get(&phase.counts, "inval_yields"));
	record_retries(&phase.counts);
	record_end();
	return 0;
}

/* A stock kernel counts with probes, so no counter is open while timing. */
static int run_repeat(struct rig *rig, enum origin origin)
{
	static const char *const no_counters[] = { NULL };
	int err = rig_set_counters(rig, no_counters);

	if (err)
		return err;
	err = sample_time(rig, origin, false);
	if (err)
		return err;
	err = sample_time(rig, origin, true);
	if (err)
		return err;
	err = rig_set_counters(rig, counter_names);
	if (err)
		return err;
	return sample_counts(rig, origin);
}

static int run_case(struct rig *rig, unsigned int origin)
{
	int err = rig_set_counters(rig, counter_names);

	if (err)
		return err;
	rig_begin_case(rig, "contend");
	record_text("from", origin_names[origin]);
	rig_end_case(rig);
	record_source("yields", counters_how(rig->counters, "inval_yields"));

	if (origin == FROM_KVM && zap_gfn_range(rig)) {
		record_skip("contend",
			    "needs root, x86 and CONFIG_KVM_PROVE_STAGE2");
		return 0;
	}

	err = rig_sweep(rig, SWEEP_WRITE);
	if (err)
		return err;
	err = memory_verify(&rig->ram);
	if (err)
		return err;
	for (; rig->repeat < options.nr_repeats; rig_end_repeat(rig)) {
		err = run_repeat(rig, origin);
		if (err)
			return err;
	}

	/* A stale mapping would show the guest the old stamp, and fail the read. */
	rig_host_write(rig);
	err = rig_sweep(rig, SWEEP_READ);
	if (err)
		return err;
	rig_finish(rig);
	return 0;
}

static int run_contend(void)
{
	return rig_run_cases(&options, origins, run_case);
}

SCENARIO(contend, "invalidate all of RAM while the guest faults inside it",
	 option_table, run_contend);
