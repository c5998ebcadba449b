// SPDX-License-Identifier: GPL-2.0-only
/* Take write permission from guest RAM, give it back, then add execute. */
#include <sys/mman.h>

#include "runner/harness/record.h"
#include "runner/harness/rig.h"
#include "runner/harness/scenario.h"

static struct rig_options options;

static const struct opt option_table[] = { RIG_OPTIONS(&options), {} };

/* After each change the guest makes an access that was allowed before it too. */
static const struct step {
	const char *name;
	const char *sweep_name;
	int prot;
	uint32_t access;
} steps[] = {
	{ "rw_to_r", "read_after_rw_to_r", PROT_READ, SWEEP_READ },
	{ "r_to_rw", "read_after_r_to_rw", PROT_RW, SWEEP_READ },
	{ "rw_to_rwx", "write_after_rw_to_rwx", PROT_RW | PROT_EXEC,
	  SWEEP_WRITE },
};

static int run_step(struct rig *rig, const struct step *step)
{
	struct phase phase;
	int err;

	/* Map for the coming access, so that any fault is due to the change. */
	err = rig_sweep(rig, step->access);
	if (err)
		return err;

	phase_begin(rig, &phase, step->name);
	err = memory_protect_all(&rig->ram, step->prot);
	if (err)
		return err;
	rig_sample_host(rig, &phase, 1);
	return rig_sample_sweep(rig, step->sweep_name, step->access);
}

/* A mapping that was kept read-only must not just move the fault to the write. */
static int run_rewrite(struct rig *rig)
{
	int err = memory_protect_all(&rig->ram, PROT_READ);

	if (err)
		return err;
	err = rig_sweep(rig, SWEEP_READ | SWEEP_BODY);
	if (err)
		return err;
	err = memory_protect_all(&rig->ram, PROT_RW);
	if (err)
		return err;
	return rig_sample_sweep(rig, "both_after_r_to_rw",
				SWEEP_READ | SWEEP_WRITE);
}

static int run_repeat(struct rig *rig)
{
	int err = rig_sweep(rig, SWEEP_WRITE);

	if (err)
		return err;
	err = rig_sample_sweep(rig, "control", SWEEP_READ);
	if (err)
		return err;
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		err = run_step(rig, &steps[i]);
		if (err)
			return err;
	}
	return run_rewrite(rig);
}

static int run_case(struct rig *rig, unsigned int variant)
{
	int err;

	(void)variant;
	rig_begin_case(rig, "mprotect");
	rig_end_case(rig);

	err = rig_populate(rig);
	if (err)
		return err;
	for (; rig->repeat < options.nr_repeats; rig_end_repeat(rig)) {
		err = run_repeat(rig);
		if (err)
			return err;
	}
	rig_finish(rig);
	return 0;
}

static int run_mprotect(void)
{
	return rig_run_cases(&options, 1, run_case);
}

SCENARIO(mprotect, "write-protect guest RAM with mprotect(), then release it",
	 option_table, run_mprotect);
