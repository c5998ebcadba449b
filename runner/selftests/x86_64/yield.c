// SPDX-License-Identifier: GPL-2.0-only
/*
 * Invalidations that last long enough to yield mmu_lock. RAM is one VMA and two
 * slots: a head of one huge page, and a long tail that KVM maps in small pages.
 */
#include <errno.h>
#include <unistd.h>

#include "runner/harness/record.h"
#include "runner/measure/debugfs.h"
#include "runner/selftests/regress/regress.h"

#define YIELDS_TO_SEE 16
#define MAX_ROUNDS 2000
#define NAP_US 100
#define BESIDE_ROUNDS 8

static const char *const counter_names[] = { "inval_yields", "stage2_faults",
					     NULL };

static uint64_t tail_gpa(void)
{
	return GUEST_RAM + host_huge_page_size() + host_page_size();
}

static int map_tail(struct rig *rig)
{
	const struct guest_cmd cmd = {
		.work = WORK_SWEEP,
		.flags = SWEEP_WRITE,
		.gpa = tail_gpa(),
		.nr_pages = rig->ram.nr_pages -
			    host_huge_page_size() / host_page_size(),
	};

	return vm_run(rig->vm, &cmd, NULL);
}

static int split_slot(struct rig *rig)
{
	uint64_t head = host_huge_page_size();
	int ret = vm_delete_slot(rig->vm, rig->slot);

	if (ret)
		return ret;
	ret = vm_add_slot(rig->vm, GUEST_RAM, rig->ram.hva, head, 0);
	if (ret < 0)
		return ret;
	rig->slot = ret;
	ret = vm_add_slot(rig->vm, tail_gpa(), rig->ram.hva + head,
			  rig->ram.size - head, 0);
	if (ret < 0)
		return ret;
	ret = vm_warm_up(rig->vm);
	if (ret)
		return ret;
	return rig_set_counters(rig, counter_names);
}

/* On a host with one CPU, each of its wake-ups asks the invalidator to yield. */
static void *nap_for_ever(void *arg)
{
	for (;;)
		usleep(NAP_US);
	return arg;
}

static int discard_until_yielded(struct rig *rig)
{
	struct counts start, counts;

	counters_read(rig->counters, &start);
	for (int round = 0; round < MAX_ROUNDS; round++) {
		int err = regress_write_pages(rig, 1, 1);

		if (err)
			return err;
		err = memory_discard(&rig->ram, 0, rig->ram.size);
		if (err)
			return err;
		counts = start;
		counts_since(&counts);
		if (counts_get(&counts, "inval_yields") >= YIELDS_TO_SEE)
			return 0;
	}
	return fail(EAGAIN, "the invalidations do not yield");
}

/* The tail has tables and no entries, so only the head calls for a flush. */
int regress_yield_flush(struct rig *rig, const char *name)
{
	struct checker_counts checked;
	pthread_t napper;
	int err;

	if (checker_sweep(rig->vm, &checked)) {
		record_skip(name, NO_HOOKS);
		return 0;
	}
	err = split_slot(rig);
	if (err)
		return err;
	err = map_tail(rig);
	if (err)
		return err;
	err = memory_discard(&rig->ram, 0, rig->ram.size);
	if (err)
		return err;

	err = pthread_create(&napper, NULL, nap_for_ever, NULL);
	if (err)
		return fail_errno(err, "cannot create a thread");
	err = discard_until_yielded(rig);
	pthread_cancel(napper);
	pthread_join(napper, NULL);
	if (err)
		return err;

	err = checker_sweep(rig->vm, &checked);
	if (err)
		return err;
	record_check(name, !checked.violations,
		     "an unmap yielded with a flush owed");
	return 0;
}

static int discard_beside_guest(struct rig *rig)
{
	const struct guest_cmd cmd = { .work = WORK_SWEEP,
				       .flags = SWEEP_WRITE | SWEEP_LOOP,
				       .gpa = GUEST_RAM,
				       .nr_pages = 1 };
	uint64_t page = host_page_size();
	struct phase phase;
	int err, guest_err;

	vm_start(rig->vm, &cmd);
	while (!vcpu_progress(&rig->vm->vcpus[0]) && vm_is_busy(rig->vm))
		usleep(NAP_US);

	phase_begin(rig, &phase, "discard");
	err = memory_discard(&rig->ram, page, rig->ram.size - page);
	phase_end(&phase);
	vm_stop(rig->vm);
	guest_err = vm_wait(rig->vm, NULL);
	if (guest_err)
		return guest_err;
	if (err)
		return err;

	record_begin_sample(phase.name, rig->repeat);
	record_number("yields", counts_get(&phase.counts, "inval_yields"));
	record_number("faults", counts_get(&phase.counts, "stage2_faults"));
	record_u64("elapsed_ns", phase.elapsed_ns);
	record_end();
	return 0;
}

/* The guest keeps to the one page of the head that a long discard leaves out. */
int regress_discard_beside(struct rig *rig, const char *name)
{
	int err = split_slot(rig);

	(void)name;
	if (err)
		return err;
	for (; rig->repeat < BESIDE_ROUNDS; rig->repeat++) {
		err = memory_reset(&rig->ram);
		if (err)
			return err;
		rig_host_write(rig);
		err = memory_verify(&rig->ram);
		if (err)
			return err;
		err = map_tail(rig);
		if (err)
			return err;
		err = discard_beside_guest(rig);
		if (err)
			return err;
	}
	return 0;
}
