// SPDX-License-Identifier: GPL-2.0-only
/* Does the guest fault on each page that the host has mapped already? */
#include "runner/tools/probe/probe.h"

static int count_faults(struct rig *rig, uint32_t flags, double *per_page)
{
	struct phase phase;
	int err;

	phase_begin(rig, &phase, "");
	err = rig_sweep(rig, flags);
	phase_end(&phase);
	*per_page = counts_get(&phase.counts, "stage2_faults") /
		    (double)rig->ram.nr_pages;
	return err;
}

int probe_restore(struct rig *rig, struct outcome *outcome)
{
	double control;
	int err;

	/* No kernel can map a page ahead that does not exist yet. */
	err = count_faults(rig, SWEEP_WRITE, &control);
	if (err)
		return err;
	if (control < 0.5) {
		outcome->obstacle =
			"faults on new pages did not show in the count";
		return 0;
	}

	err = memory_reset(&rig->ram);
	if (err)
		return err;
	rig_host_write(rig);

	/*
	 * A snapshot's file is mapped privately, and so read-only. The shadow
	 * MMU of a stock kernel maps only writable pages ahead.
	 */
	err = memory_protect_all(&rig->ram, PROT_READ);
	if (err)
		return err;
	return count_faults(rig, SWEEP_READ, &outcome->value);
}
