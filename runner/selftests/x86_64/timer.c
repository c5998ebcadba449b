// SPDX-License-Identifier: GPL-2.0-only
/* A vCPU that waits for an invalidation must still get its interrupts. */
#include <errno.h>
#include <unistd.h>

#include "runner/harness/record.h"
#include "runner/measure/debugfs.h"
#include "runner/measure/retries.h"
#include "runner/selftests/regress/regress.h"

#define HELD_US 100000

static void *discard_first_page(void *ram)
{
	memory_discard(ram, 0, host_page_size());
	return NULL;
}

static int count_ticks(struct rig *rig, uint64_t hz)
{
	const struct guest_cmd cmd = { .work = WORK_TICKING_LOAD,
				       .gpa = GUEST_RAM,
				       .arg = { NSEC_PER_SEC / hz } };
	struct vcpu *vcpu = &rig->vm->vcpus[0];
	struct phase phase;
	uint64_t nr_ticks;

	vcpu_start(vcpu, &cmd);
	usleep(POLL_US);

	phase_begin(rig, &phase, "held");
	nr_ticks = vcpu_progress(vcpu);
	usleep(HELD_US);
	nr_ticks = vcpu_progress(vcpu) - nr_ticks;
	phase_end(&phase);
	if (!vcpu_is_busy(vcpu))
		return fail(EPROTO, "the guest did not wait for its page");

	record_begin_sample(phase.name, 0);
	record_u64("hz", hz);
	record_number("ticks_per_period",
		      (double)(nr_ticks * NSEC_PER_SEC) /
			      (double)(phase.elapsed_ns * hz));
	record_retries(&phase.counts);
	record_end();
	return 0;
}

static int hold_and_count(struct rig *rig, uint64_t hz)
{
	pthread_t discarder;
	int err;

	rig_host_write(rig);
	err = hook_arm(rig->vm, HOOK_INVALIDATION, GUEST_RAM);
	if (err)
		return err;
	err = pthread_create(&discarder, NULL, discard_first_page, &rig->ram);
	if (err)
		return fail_errno(err, "cannot create a thread");

	err = hook_wait_until_held(rig->vm, HOOK_INVALIDATION);
	if (!err)
		err = count_ticks(rig, hz);
	hook_release(rig->vm, HOOK_INVALIDATION);
	pthread_join(discarder, NULL);
	if (err)
		return err;
	return vm_wait(rig->vm, NULL);
}

/* The second rate is too fast for a sleep that ends only at its time limit. */
int regress_held_timer(struct rig *rig, const char *name)
{
	int err;

	if (!hook_exists(rig->vm, HOOK_INVALIDATION)) {
		record_skip(name, NO_HOOKS);
		return 0;
	}
	err = rig_set_counters(rig, retry_counter_names);
	if (err)
		return err;
	err = hold_and_count(rig, 1000);
	if (err)
		return err;
	return hold_and_count(rig, 4000);
}
