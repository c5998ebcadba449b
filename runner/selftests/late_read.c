// SPDX-License-Identifier: GPL-2.0-only
/*
 * A read fault looks a page up while it is read-only, and gets to map it only
 * after another vCPU has mapped it writable. If it takes write access away, the
 * other vCPU's TLB may keep it, and nothing would know to flush that.
 */
#include <sys/mman.h>

#include "runner/harness/record.h"
#include "runner/harness/rig.h"
#include "runner/harness/scenario.h"
#include "runner/measure/debugfs.h"
#include "runner/measure/retries.h"

static const struct opt option_table[] = { {} };

static int store(struct vcpu *vcpu)
{
	struct guest_cmd cmd = { .work = WORK_STORE, .gpa = GUEST_RAM };

	vcpu_start(vcpu, &cmd);
	return vcpu_wait(vcpu);
}

static int write_while_held(struct rig *rig, struct vcpu *writer)
{
	int err;

	err = hook_wait_until_held(rig->vm, HOOK_FAULT);
	if (err)
		return err;
	err = memory_protect_all(&rig->ram, PROT_RW);
	if (err)
		return err;
	return store(writer);
}

static int overtake_read(struct rig *rig, struct vcpu *reader,
			 struct vcpu *writer)
{
	struct guest_cmd load = { .work = WORK_LOAD, .gpa = GUEST_RAM };
	int err, write_err;

	err = hook_arm(rig->vm, HOOK_FAULT, GUEST_RAM);
	if (err)
		return err;

	vcpu_start(reader, &load);
	write_err = write_while_held(rig, writer);

	err = hook_release(rig->vm, HOOK_FAULT);
	if (err)
		return err;
	err = vcpu_wait(reader);
	if (err)
		return err;
	return write_err;
}

static int play(struct rig *rig)
{
	struct vcpu *reader = &rig->vm->vcpus[0], *writer = &rig->vm->vcpus[1];
	struct counts race, after;
	int err;

	rig_host_write(rig);
	counters_read(rig->counters, &race);
	err = memory_protect_all(&rig->ram, PROT_READ);
	if (err)
		return err;
	err = overtake_read(rig, reader, writer);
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
	int err = rig_create(&rig, &options, BACKING_ANON);

	if (!err)
		err = rig_set_counters(rig, retry_counter_names);
	if (err)
		goto out;
	rig_begin_case(rig, "late_read");
	rig_end_case(rig);

	if (hook_exists(rig->vm, HOOK_FAULT))
		err = play(rig);
	else
		record_skip("hold", NO_HOOKS);
out:
	rig_destroy(rig);
	return err;
}

SCENARIO(late_read,
	 "check that a late read fault keeps another vCPU's write access",
	 option_table, run_late_read);
