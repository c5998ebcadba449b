// SPDX-License-Identifier: GPL-2.0-only
/*
 * A write fault that was taken on a page, and is handled once a block has
 * replaced that page. The writer is pinned to one CPU, where a real-time thread
 * preempts it at some point of its faults and keeps it waiting.
 */
#include <errno.h>
#include <inttypes.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runner/harness/bitmap.h"
#include "runner/harness/record.h"
#include "runner/host/thread.h"
#include "runner/selftests/regress/regress.h"

#define OTHERS_CPU 0
#define WRITER_CPU 1

#define NR_WRITTEN 64
#define RACES_TO_STAGE 60
#define MAX_ROUNDS 2000
#define NAP_US 300
/* A writer that was preempted with a lock held must be let go again. */
#define MAX_HOLD_NS (100 * NSEC_PER_MSEC)

struct gate {
	struct vcpu *writer;
	atomic_bool holding, done;
	bool timed_out;
	uint64_t progress; /* of the writer, when it was stopped */
	int err;
};

static void *hold_writer(void *arg)
{
	struct gate *gate = arg;
	uint64_t deadline;

	gate->err = thread_pin(0, WRITER_CPU);
	if (!gate->err)
		gate->err = thread_make_real_time(pthread_self());
	do {
		usleep(NAP_US);
	} while (!vcpu_progress(gate->writer) && !gate->done);

	gate->progress = vcpu_progress(gate->writer);
	gate->holding = true;
	deadline = now_ns() + MAX_HOLD_NS;
	while (!gate->done && !gate->timed_out)
		gate->timed_out = now_ns() > deadline;
	return NULL;
}

/*
 * The writer may be let go at any moment, so it must never find its memory
 * inaccessible. Lazily freed pages stay where they are while memory is plenty.
 */
static int unmap_all(struct rig *rig)
{
	if (madvise(rig->ram.hva, rig->ram.size, MADV_FREE))
		return fail_errno(errno, "cannot unmap the guest's memory");
	return 0;
}

static int replace_with_logged_block(struct rig *rig)
{
	int err = vm_set_dirty_logging(rig->vm, rig->slot, false);
	uint64_t word;

	if (!err)
		err = unmap_all(rig);
	if (!err)
		err = vcpu_load(&rig->vm->vcpus[1], GUEST_RAM, &word);
	if (!err)
		err = vm_set_dirty_logging(rig->vm, rig->slot, true);
	return err;
}

static int write_while_replacing(struct rig *rig, struct gate *gate)
{
	struct guest_cmd cmd = {
		.work = WORK_SWEEP,
		.flags = SWEEP_READ | SWEEP_ANY_GENERATION,
		.gpa = GUEST_RAM,
		.nr_pages = NR_WRITTEN,
	};
	pthread_t thread;
	int err, writer_err;

	/* Under logging, reads leave small entries that are read-only. */
	err = unmap_all(rig);
	if (!err)
		err = vcpu_run(&rig->vm->vcpus[1], &cmd);
	if (err)
		return err;

	cmd.flags = SWEEP_WRITE;
	gate->writer->ctl->result.accesses = 0;
	err = pthread_create(&thread, NULL, hold_writer, gate);
	if (err)
		return fail_errno(err, "cannot create a thread");
	vcpu_start(gate->writer, &cmd);
	while (!gate->holding && vcpu_is_busy(gate->writer))
		usleep(NAP_US);

	err = replace_with_logged_block(rig);
	gate->done = true;
	pthread_join(thread, NULL);
	writer_err = vcpu_wait(gate->writer);
	if (err)
		return err;
	if (gate->err)
		return gate->err;
	return writer_err;
}

static int stage_races(struct rig *rig, uint64_t *log, uint64_t *nr_missed)
{
	int nr_staged = 0;

	for (int round = 0; !*nr_missed && nr_staged < RACES_TO_STAGE;
	     round++) {
		struct gate gate = { .writer = &rig->vm->vcpus[0] };
		int err;

		if (round == MAX_ROUNDS)
			return fail(EAGAIN, "the writer cannot be held");
		err = write_while_replacing(rig, &gate);
		if (!err)
			err = vm_get_dirty_log(rig->vm, rig->slot, log);
		if (err)
			return err;
		if (gate.timed_out || gate.progress + 2 >= NR_WRITTEN)
			continue;

		/* The page in progress may have been written before the hold. */
		nr_staged++;
		for (uint64_t i = gate.progress + 1; i < NR_WRITTEN; i++)
			*nr_missed += !bitmap_test(log, i);
	}
	return 0;
}

static int place_threads(struct rig *rig)
{
	int err = thread_pin(rig->vm->vcpus[0].tid, WRITER_CPU);

	if (!err)
		err = thread_pin(rig->vm->vcpus[1].tid, OTHERS_CPU);
	if (!err)
		err = thread_pin(0, OTHERS_CPU);
	return err;
}

int regress_delayed_fault(struct rig *rig, const char *name)
{
	uint64_t *log, nr_missed = 0;
	cpu_set_t cpus;
	int err;

	if (sched_getaffinity(0, sizeof(cpus), &cpus))
		return fail_errno(errno, "cannot tell which CPUs may be used");
	if (!CPU_ISSET(OTHERS_CPU, &cpus) || !CPU_ISSET(WRITER_CPU, &cpus)) {
		record_skip(name, "needs CPUs 0 and 1");
		return 0;
	}
	log = malloc(bitmap_bytes(rig->ram.nr_pages));
	if (!log)
		return fail_errno(ENOMEM, "cannot read the dirty log");

	err = rig_populate(rig);
	if (!err)
		err = vm_set_dirty_logging(rig->vm, rig->slot, true);
	if (!err)
		err = place_threads(rig);
	if (!err)
		err = stage_races(rig, log, &nr_missed);
	if (!err)
		record_check(name, !nr_missed,
			     "the dirty log misses %" PRIu64 " written pages",
			     nr_missed);
	sched_setaffinity(0, sizeof(cpus), &cpus);
	free(log);
	return err;
}
