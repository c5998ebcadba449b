// SPDX-License-Identifier: GPL-2.0-only
/* Once protection returns, memory stays frozen while vCPUs keep writing. */
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "runner/selftests/matrix/matrix.h"

#define NR_ROUNDS 2
#define POLL_US 200

/* The first write that is counted may have begun before the wait did. */
#define WRITES_TO_BE_SURE 2

static struct vcpu *writer(struct trial *trial, unsigned int index)
{
	return &trial->bench->vm->vcpus[index];
}

/* With fork() the writers go on, and it is the child's copy that freezes. */
static int look(struct trial *trial, const struct probe *probe, uint64_t *value)
{
	if (trial->child)
		return child_read(trial, trial->child, probe, value);
	*value = *probe_word(trial, probe);
	return 0;
}

static int check_frozen(struct trial *trial, const uint64_t *copy)
{
	for_each_probe(probe, trial) {
		uint64_t value = 0;
		int err = look(trial, probe, &value);

		if (err)
			return err;
		if (probe->in_range && value != copy[probe - trial->probes])
			return trial_fail(trial,
					  "page %" PRIu64
					  " changed while frozen",
					  probe_page(probe));
	}
	return 0;
}

/* Wait until each writer has either written again or been stopped. */
static void let_writers_try(struct trial *trial)
{
	uint64_t goal[NR_VCPUS];
	unsigned int nr_done;

	for (unsigned int i = 0; i < NR_VCPUS; i++)
		goal[i] = vcpu_progress(writer(trial, i)) + WRITES_TO_BE_SURE;
	do {
		usleep(POLL_US);
		nr_done = trial->nr_held;
		for (unsigned int i = 0; i < NR_VCPUS; i++)
			nr_done += vcpu_progress(writer(trial, i)) >= goal[i];
	} while (nr_done < NR_VCPUS && !trial->failed &&
		 vm_is_busy(trial->bench->vm));
}

static int freeze(struct trial *trial)
{
	uint64_t copy[MAX_PROBES] = {};
	int err;

	let_writers_try(trial);
	err = trial->action->tracker->arm(trial);
	if (err)
		return err;
	for_each_probe(probe, trial) {
		err = look(trial, probe, &copy[probe - trial->probes]);
		if (err)
			return err;
	}
	let_writers_try(trial);
	trial->tally->reports += trial->nr_held;
	err = check_frozen(trial, copy);
	if (err)
		return err;
	return trial_inspect(trial);
}

static int thaw(struct trial *trial, struct probe **targets)
{
	const struct tracker *tracker = trial->action->tracker;
	int err = 0;

	if (tracker->disarm)
		err = tracker->disarm(trial);
	vm_stop(trial->bench->vm);
	if (err)
		return err;
	for (unsigned int i = 0; i < NR_VCPUS; i++) {
		struct vcpu *vcpu = writer(trial, i);

		err = vcpu_wait(vcpu);
		if (err == -EFAULT && vcpu->handle_exit) {
			vcpu_resume(vcpu);
			err = vcpu_wait(vcpu);
		}
		probe_set(targets[i], vcpu->ctl->result.value);
		trial->tally->writes++;
		if (err)
			return err;
		err = trial_expect(trial, targets[i], "the host",
				   *probe_word(trial, targets[i]),
				   targets[i]->value);
		if (err)
			return err;
	}
	return 0;
}

/* Counting wraps around, as the range may hold fewer probes than that. */
static struct probe *nth_in_range(struct trial *trial, unsigned int nth)
{
	for (unsigned int i = 0;; i = (i + 1) % trial->nr_probes) {
		if (!trial->probes[i].in_range)
			continue;
		if (nth == 0)
			return &trial->probes[i];
		nth--;
	}
}

static int run_round(struct trial *trial, unsigned int round)
{
	struct probe *targets[NR_VCPUS];
	int err, thaw_err;

	trial->nr_held = 0;
	for (unsigned int i = 0; i < NR_VCPUS; i++) {
		struct guest_cmd cmd = { .work = WORK_BUMP };

		targets[i] = nth_in_range(trial, round * NR_VCPUS + i);
		cmd.gpa = GUEST_RAM + targets[i]->offset;
		cmd.arg[0] = targets[i]->value;
		vcpu_start(writer(trial, i), &cmd);
	}
	err = freeze(trial);
	thaw_err = thaw(trial, targets);
	if (err)
		return err;
	return thaw_err;
}

int run_freeze(struct trial *trial)
{
	int err = 0;

	trial->holding = true;
	for (unsigned int round = 0; !err && round < NR_ROUNDS; round++)
		err = run_round(trial, round);
	trial->holding = false;
	return err;
}
