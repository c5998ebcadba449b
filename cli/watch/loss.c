// SPDX-License-Identifier: GPL-2.0-only
#include "cli/watch/loss.h"

#include <stdlib.h>
#include <sys/param.h>

#include "cli/util/util.h"
#include "cli/watch/threads.h"

/* vCPUs can be plugged in, but a VMM may have hundreds of threads to look at. */
#define LIST_LASTS_NS (10 * NSEC_PER_SEC)
/* A stall that has lasted this long counts before it ends. */
#define LONG_STALL_NS (NSEC_PER_SEC / 20)

struct vcpu {
	pid_t tid;
	uint64_t started; /* tells a reused id from the original */
	bool has_times, queued;
	struct thread_times times;
	/* How much of a wait for a CPU has been counted before the kernel did. */
	uint64_t queued_advance_ns;
	/* Whether the probes still have sums for it, and those sums. */
	bool has_slot;
	struct vcpu_sums sums;
	/* Of this interval, the time in faults that the series would spare. */
	uint64_t spared_ns;
	/* The start of a stall in progress, and how much of it has been counted. */
	uint64_t stalled_ns, advance_ns;
};

static struct vcpu *get_vcpu(struct vcpus *vcpus, pid_t tid, uint64_t started)
{
	for (size_t i = 0; i < vcpus->nr; i++)
		if (vcpus->all[i].tid == tid &&
		    vcpus->all[i].started == started)
			return &vcpus->all[i];

	vcpus->all =
		xreallocarray(vcpus->all, vcpus->nr + 1, sizeof(struct vcpu));
	vcpus->all[vcpus->nr] = (struct vcpu){ .tid = tid, .started = started };
	return &vcpus->all[vcpus->nr++];
}

static void list_vcpus(struct vcpus *vcpus, pid_t pid)
{
	AUTO_FREE pid_t *tids = NULL;
	size_t nr;

	if (vcpus->nr && now_ns() - vcpus->listed_ns < LIST_LASTS_NS)
		return;
	tids = threads_find_vcpus(pid, &nr);
	for (size_t i = 0; i < nr; i++)
		get_vcpu(vcpus, tids[i], thread_started(pid, tids[i]));
	vcpus->nr_made = threads_count_vcpus(pid);
	vcpus->listed_ns = now_ns();
}

/* The stall that was counted in advance has ended, and is in @lost_ns whole. */
static void repay(struct vcpu *vcpu, uint64_t lost_ns[NR_CAUSES])
{
	uint64_t *largest = lost_ns;

	for (int cause = 0; cause < NR_CAUSES; cause++)
		if (lost_ns[cause] > *largest)
			largest = &lost_ns[cause];
	*largest -= MIN(*largest, vcpu->advance_ns);
	vcpu->advance_ns = 0;
}

/*
 * The kernel may skip a probe, and a paused vCPU does not hear that its page has
 * come. So a stall that seems to go on needs the thread's word for it.
 */
static bool is_still_stalled(const struct vcpu_slot *slot)
{
	enum whereabouts where = thread_whereabouts(slot->pid, slot->tid);

	if (slot->wait_ns)
		return where != THREAD_IN_VMM;
	return where == THREAD_BLOCKED || where == THREAD_IN_USERFAULT;
}

/* A guest that is frozen for a minute must not look well until it thaws. */
static void add_stall_in_progress(struct loss *loss, struct vcpu *vcpu,
				  const struct vcpu_slot *slot)
{
	unsigned int cause = slot->wait_ns ? slot->cause : slot->met;
	uint64_t ns = now_ns() - vcpu->stalled_ns;

	if (!vcpu->stalled_ns || ns < LONG_STALL_NS || cause >= NR_CAUSES ||
	    !is_still_stalled(slot))
		return;
	loss->lost_ns[cause] += ns - vcpu->advance_ns;
	loss->worst_ns = MAX(loss->worst_ns, ns);
	vcpu->advance_ns = ns;
}

/*
 * It either keeps these mappings, or restores many with one fault. The other causes
 * replace single pages, or have to see each fault.
 */
static bool series_spares_refault(enum cause cause)
{
	switch (cause) {
	case CAUSE_PROTECT:
	case CAUSE_SPLIT:
	case CAUSE_NUMA:
	case CAUSE_DISCARD:
	case CAUSE_MEMSLOT:
	case CAUSE_USERFAULTFD:
	case CAUSE_FIRST_TOUCH:
		return true;
	default:
		return false;
	}
}

static void add_faults(struct loss *loss, struct vcpu *vcpu,
		       const struct vcpu_slot *slot)
{
	const struct vcpu_sums *now = &slot->sums, *old = &vcpu->sums;
	uint64_t stalled_ns = slot->wait_ns ?: slot->fault_ns;
	uint64_t lost_ns[NR_CAUSES];

	/* It has lost a race for its slot. */
	if (now->faults < old->faults)
		vcpu->sums = (struct vcpu_sums){};

	for (int cause = 0; cause < NR_CAUSES; cause++) {
		uint64_t ns = now->refault_ns[cause] - old->refault_ns[cause];

		if (series_spares_refault(cause))
			vcpu->spared_ns += ns;
		lost_ns[cause] =
			ns + now->other_ns[cause] - old->other_ns[cause];
	}
	loss->avoidable_ns += vcpu->spared_ns;
	if (stalled_ns != vcpu->stalled_ns)
		repay(vcpu, lost_ns);
	for (int cause = 0; cause < NR_CAUSES; cause++)
		loss->lost_ns[cause] += lost_ns[cause];
	for (int i = 0; i < NR_LENGTHS; i++)
		loss->nr_by_length[i] +=
			now->nr_by_length[i] - old->nr_by_length[i];
	loss->faults += now->faults - old->faults;
	loss->worst_ns = MAX(loss->worst_ns, slot->worst_ns);

	vcpu->has_slot = true;
	vcpu->sums = *now;
	vcpu->stalled_ns = stalled_ns;
	add_stall_in_progress(loss, vcpu, slot);
}

/*
 * Under a quota or on a busy CPU, a thread waits in proportion to how long it runs.
 * So the faults that the series spares take their share of the wait with them.
 */
static void spare_wait(struct loss *loss, uint64_t waited_ns,
		       uint64_t spared_ns, uint64_t ran_ns)
{
	uint64_t ns = (double)waited_ns * MIN(spared_ns, ran_ns) / ran_ns;

	loss->avoidable_ns += ns;
	loss->avoidable_wait_ns += ns;
}

/*
 * It also waits in proportion to how long the others run. Which of them it waited
 * for is not known, so the VMM gets only its share of the whole host's work.
 */
void loss_spare_rivals(struct loss *loss, uint64_t spared_ns, uint64_t busy_ns)
{
	uint64_t left_ns =
		loss->lost_ns[CAUSE_CPU_WAIT] - loss->avoidable_wait_ns;

	if (busy_ns)
		spare_wait(loss, left_ns, spared_ns, busy_ns);
}

/*
 * The kernel books a wait only as it ends, so one that fills the interval is counted
 * in advance. Returns whether the thread is known not to have run.
 */
static bool add_cpu_wait(struct loss *loss, struct vcpu *vcpu, pid_t pid,
			 uint64_t interval_ns)
{
	struct thread_times old = vcpu->times;
	bool had_times = vcpu->has_times, was_queued = vcpu->queued, ran;
	uint64_t ns, repaid_ns;

	vcpu->has_times = thread_read_times(pid, vcpu->tid, &vcpu->times);
	vcpu->queued = vcpu->has_times &&
		       thread_is_queued(pid, vcpu->tid, &vcpu->times);
	loss->knows_cpu_wait |= vcpu->has_times;
	if (!had_times || !vcpu->has_times ||
	    vcpu->times.waited_ns < old.waited_ns)
		return false;

	ns = vcpu->times.waited_ns - old.waited_ns;
	repaid_ns = MIN(ns, vcpu->queued_advance_ns);
	ns -= repaid_ns;
	vcpu->queued_advance_ns -= repaid_ns;

	ran = vcpu->times.ran_ns != old.ran_ns;
	if (ran) {
		vcpu->queued_advance_ns = 0;
		spare_wait(loss, ns, vcpu->spared_ns,
			   vcpu->times.ran_ns - old.ran_ns);
	} else if (was_queued && vcpu->queued && ns < interval_ns) {
		vcpu->queued_advance_ns += interval_ns - ns;
		ns = interval_ns;
	}
	loss->lost_ns[CAUSE_CPU_WAIT] += ns;
	return !ran;
}

/*
 * For a thread that has not run for @ns. The probes miss a stall that began before
 * they were attached, or that is no fault: a wait for the mmap lock, say.
 */
static void add_unseen_stall(struct loss *loss, const struct vcpu *vcpu,
			     enum whereabouts where, uint64_t ns)
{
	if (vcpu->stalled_ns)
		return;
	if (where == THREAD_IN_USERFAULT)
		loss->lost_ns[CAUSE_USERFAULTFD] += ns;
	else if (where == THREAD_BLOCKED)
		loss->lost_ns[CAUSE_UNKNOWN] += ns;
	else
		return;
	loss->worst_ns = MAX(loss->worst_ns, ns);
}

static bool is_alive(const struct vcpu *vcpu, pid_t pid)
{
	return vcpu->started && vcpu->started == thread_started(pid, vcpu->tid);
}

void loss_measure(struct loss *loss, struct vcpus *vcpus, pid_t pid,
		  const struct probes *probes)
{
	const struct vcpu_copy *copies = NULL;
	size_t nr_copies = 0, kept = 0;
	uint64_t interval_ns = now_ns() - vcpus->measured_ns;
	bool paused = true;

	*loss = (struct loss){};
	vcpus->measured_ns += interval_ns;
	list_vcpus(vcpus, pid);
	for (size_t i = 0; i < vcpus->nr; i++) {
		vcpus->all[i].has_slot = false;
		vcpus->all[i].spared_ns = 0;
	}
	if (probes)
		copies = probes_vcpus(probes, &nr_copies);
	for (size_t i = 0; i < nr_copies; i++) {
		const struct vcpu_slot *slot = &copies[i].slot;

		if (slot->pid == (__u32)pid)
			add_faults(loss,
				   get_vcpu(vcpus, slot->tid,
					    copies[i].started),
				   slot);
	}

	for (size_t i = 0; i < vcpus->nr; i++) {
		struct vcpu *vcpu = &vcpus->all[i];
		enum whereabouts where = THREAD_ANYWHERE;

		/* If it were forgotten before its slot, all that would count again. */
		if (!vcpu->has_slot && !is_alive(vcpu, pid))
			continue;
		if (add_cpu_wait(loss, vcpu, pid, interval_ns))
			where = thread_whereabouts(pid, vcpu->tid);
		if (probes)
			add_unseen_stall(loss, vcpu, where, interval_ns);
		if (where != THREAD_IN_VMM)
			paused = false;
		vcpus->all[kept++] = *vcpu;
	}
	vcpus->nr = kept;
	loss->nr_vcpus = MAX(vcpus->nr, vcpus->nr_made);
	loss->paused = kept && paused;
}

void vcpus_destroy(struct vcpus *vcpus)
{
	free(vcpus->all);
}

double loss_per_vcpu(const struct loss *loss, uint64_t ns)
{
	return (double)ns / NSEC_PER_SEC / MAX(loss->nr_vcpus, 1);
}
