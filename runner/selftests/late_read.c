// SPDX-License-Identifier: GPL-2.0-only
/*
 * A read fault looks a page up while it is read-only, and gets to map it only
 * after another vCPU has mapped it writable. If it takes write access away, the
 * other vCPU's TLB may keep it, and nothing would know to flush that.
 */
#include <inttypes.h>
#include <sys/mman.h>

#include "runner/harness/record.h"
#include "runner/harness/rig.h"
#include "runner/harness/scenario.h"
#include "runner/measure/debugfs.h"
#include "runner/measure/retries.h"

#define HOLD_FAULT "hold_fault"

static const struct opt option_table[] = { {} };

static int store(struct vcpu *vcpu)
{
	struct guest_cmd cmd = { .work = WORK_STORE, .gpa = GUEST_RAM };

	vcpu_start(vcpu, &cmd);
	return vcpu_wait(vcpu);
}

static int overtake_read(struct rig *rig, struct vcpu *reader,
			 struct vcpu *writer)
{
	struct guest_cmd load = { .work = WORK_LOAD, .gpa = GUEST_RAM };
	uint64_t gfn = GUEST_RAM / host_page_size();
	int released, err = debugfs_write(rig->vm, HOLD_FAULT, "%" PRIu64, gfn);

	if (err)
		return fail_errno(-err, "cannot arm " HOLD_FAULT);

	vcpu_start(reader, &load);
	err = hook_wait_until_held(rig->vm, HOLD_FAULT);
	if (!err)
		err = memory_protect_all(&rig->ram, PROT_READ | PROT_WRITE) ?:
			      store(writer);

	released = debugfs_write(rig->vm, HOLD_FAULT, "release");
	if (released)
		return fail_errno(-released, "cannot release " HOLD_FAULT);
	return vcpu_wait(reader) ?: err;
}

static int play(struct rig *rig)
{
	struct vcpu *reader = &rig->vm->vcpus[0], *writer = &rig->vm->vcpus[1];
	struct counts race, after;
	int err;

	rig_host_write(rig);
	counters_read(rig->counters, &race);
	err = memory_protect_all(&rig->ram, PROT_READ) ?:
		      overtake_read(rig, reader, writer);
	if (err)
		return err;
	counts_since(&race);

	/* The reader, as it can have no writable TLB entry to hide a loss. */
	counters_read(rig->counters, &after);
	err = store(reader);
	if (err)
		return err;
	counts_since(&after);

	record_begin_sample("race", 0);
	record_retries(&race);
	record_end();
	record_begin_sample("write_after", 0);
	record_retries(&after);
	record_end();
	rig_finish(rig);
	return 0;
}

static int run_late_read(void)
{
	struct rig_options options = { .size = MIB, .nr_vcpus = 2 };
	struct rig *rig;
	char state[16];
	int err = rig_create(&rig, &options, BACKING_ANON);

	if (!err)
		err = rig_set_counters(rig, retry_counter_names);
	if (err)
		goto out;
	rig_begin_case(rig, "late_read");
	rig_end_case(rig);

	if (debugfs_read(rig->vm, HOLD_FAULT, state, sizeof(state)))
		record_skip("hold", "needs root and CONFIG_KVM_PROVE_STAGE2");
	else
		err = play(rig);
out:
	rig_destroy(rig);
	return err;
}

SCENARIO(late_read, "test: let a write overtake a held read fault",
	 option_table, run_late_read);
