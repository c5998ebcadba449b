// SPDX-License-Identifier: GPL-2.0-only
/*
 * The two halves of RAM are the same, and KSM merges them. One page of each pair
 * stays where it is, and a write to it must not show in the other.
 */
#include "runner/harness/record.h"
#include "runner/host/ksm.h"
#include "runner/selftests/backings/backings.h"

#define NR_HALVES 2

static struct memory half_of(const struct rig *rig, unsigned int half)
{
	struct memory memory = rig->ram;

	memory.size /= NR_HALVES;
	memory.nr_pages /= NR_HALVES;
	memory.hva += half * memory.size;
	return memory;
}

/* The guest reads or writes that generation in one half. */
static int sweep_half(struct rig *rig, unsigned int half, uint32_t flags,
		      uint32_t generation)
{
	struct memory memory = half_of(rig, half);
	struct guest_cmd cmd = {
		.work = WORK_SWEEP,
		.flags = flags,
		.gpa = GUEST_RAM + half * memory.size,
		.nr_pages = memory.nr_pages,
		.expect = generation,
		.generation = generation,
	};

	vm_start(rig->vm, &cmd);
	return rig_wait(rig);
}

static int sweep_both(struct rig *rig, uint32_t flags)
{
	int err = sweep_half(rig, 0, flags, rig->generation);

	if (err)
		return err;
	return sweep_half(rig, 1, flags, rig->generation);
}

static int merge_and_read(struct rig *rig)
{
	struct memory first = half_of(rig, 0), second = half_of(rig, 1);
	struct phase phase;
	int err;

	rig->generation++;
	err = sweep_both(rig, SWEEP_WRITE);
	if (err)
		return err;
	err = ksm_merge_twins(&first, &second, first.nr_pages);
	if (err)
		return err;

	phase_begin(rig, &phase, "after_merge");
	err = sweep_both(rig, SWEEP_READ);
	if (err)
		return err;
	phase_end(&phase);

	record_begin_sample(phase.name, rig->repeat++);
	rig_record_counts(rig, &phase);
	record_end();
	return 0;
}

static int write_one_half(struct rig *rig, unsigned int half)
{
	uint32_t merged = rig->generation++;
	int err;

	err = sweep_half(rig, half, SWEEP_WRITE, rig->generation);
	if (err)
		return err;
	err = sweep_half(rig, !half, SWEEP_READ, merged);
	if (err)
		return err;
	record_check("twin_is_unchanged", !rig->result.wrong_bytes,
		     "a write to a merged page reached its twin");
	return sweep_half(rig, half, SWEEP_READ, rig->generation);
}

/* KSM chooses which page stays, so each half takes a turn. */
int backings_ksm(struct rig *rig)
{
	rig->stride = 1;
	for (unsigned int half = 0; half < NR_HALVES; half++) {
		int err = merge_and_read(rig);

		if (!err)
			err = write_one_half(rig, half);
		if (err)
			return err;
	}
	return 0;
}
