// SPDX-License-Identifier: GPL-2.0-only
/*
 * Does the guest keep its mapping of a page when the host acts?
 *
 * A fault may map any number of other pages, so counting the faults of a sweep
 * tells nothing. Only the guest's first access after the action is judged: no
 * fault has come before it that could have brought its page back.
 */
#include <errno.h>
#include <sys/mman.h>

#include "runner/host/numa.h"
#include "runner/tools/probe/probe.h"

#define NR_TRIALS 8
#define NUMA_TIMEOUT_NS (15 * NSEC_PER_SEC)

#define ALIAS_GPA(rig) (GUEST_RAM + (rig)->ram.size)

/* Leaves the first page of RAM mapped in the guest, or names an obstacle. */
typedef int prepare_fn(struct rig *rig, struct outcome *outcome);
typedef int action_fn(struct rig *rig);

static int load(struct rig *rig, uint64_t gpa, bool *faulted)
{
	struct phase phase;
	uint64_t word;
	int err;

	phase_begin(rig, &phase, "");
	err = vcpu_load(rig->vm->vcpus, gpa, &word);
	phase_end(&phase);
	*faulted = counts_get(&phase.counts, "stage2_faults") > 0;
	return err;
}

struct trial {
	/* Whether a load faulted before the action, and after it. */
	bool before, after;
	/* The control: no kernel can keep its mapping of a discarded page. */
	bool after_discard;
};

static int run_trial(struct rig *rig, action_fn *action, struct trial *trial)
{
	int err = load(rig, GUEST_RAM, &trial->before);

	if (err)
		return err;
	err = action(rig);
	if (err)
		return err;
	err = load(rig, GUEST_RAM, &trial->after);
	if (err)
		return err;
	err = memory_discard(&rig->ram, 0, rig->ram.size);
	if (err)
		return err;
	return load(rig, GUEST_RAM, &trial->after_discard);
}

static int run_trials(struct rig *rig, prepare_fn *prepare, action_fn *action,
		      struct outcome *outcome)
{
	unsigned int nr_sound = 0, nr_refaults = 0;

	for (int i = 0; i < NR_TRIALS; i++) {
		struct trial trial = {};
		int err;

		err = memory_reset(&rig->ram);
		if (err)
			return err;
		err = prepare(rig, outcome);
		if (err)
			return err;
		if (outcome->obstacle)
			return 0;
		err = run_trial(rig, action, &trial);
		if (err)
			return err;
		if (trial.before || !trial.after_discard)
			continue;
		nr_sound++;
		nr_refaults += trial.after;
	}

	if (nr_sound > NR_TRIALS / 2)
		outcome->value = (double)nr_refaults / nr_sound;
	else
		outcome->obstacle =
			"the count of faults did not tell a mapped page from a discarded one";
	return 0;
}

static int forbid_writes(struct rig *rig)
{
	return memory_protect_all(&rig->ram, PROT_READ);
}

static int allow_writes(struct rig *rig)
{
	return memory_protect_all(&rig->ram, PROT_READ | PROT_WRITE);
}

/* Puts a VMA boundary in the middle of a huge page's span, and moves no page. */
static int cut_vma(struct rig *rig)
{
	if (madvise(rig->ram.hva, host_huge_page_size() / 2, MADV_DONTDUMP))
		return fail_errno(errno, "cannot split the VMA");
	return 0;
}

static int map_writable(struct rig *rig, struct outcome *outcome)
{
	(void)outcome;
	return vcpu_store(rig->vm->vcpus, GUEST_RAM, 1);
}

static int map_read_only(struct rig *rig, struct outcome *outcome)
{
	bool faulted;
	int err;

	err = map_writable(rig, outcome);
	if (err)
		return err;
	err = forbid_writes(rig);
	if (err)
		return err;
	return load(rig, GUEST_RAM, &faulted);
}

static int map_huge(struct rig *rig, struct outcome *outcome)
{
	uint64_t bytes;
	int err;

	madvise(rig->ram.hva, rig->ram.size, MADV_HUGEPAGE);
	err = map_writable(rig, outcome);
	if (!err)
		err = thp_mapped_bytes(rig->ram.hva, rig->ram.size, &bytes);
	if (!err && !bytes)
		outcome->obstacle = "no huge pages were to be had";

	/* khugepaged would unmap it to join it again. */
	madvise(rig->ram.hva, rig->ram.size, MADV_NOHUGEPAGE);
	return err;
}

int probe_release(struct rig *rig, struct outcome *outcome)
{
	return run_trials(rig, map_read_only, allow_writes, outcome);
}

int probe_protect(struct rig *rig, struct outcome *outcome)
{
	return run_trials(rig, map_writable, forbid_writes, outcome);
}

int probe_huge_split(struct rig *rig, struct outcome *outcome)
{
	return run_trials(rig, map_huge, cut_vma, outcome);
}

int probe_vma_split(struct rig *rig, struct outcome *outcome)
{
	return run_trials(rig, map_writable, cut_vma, outcome);
}

/* Returns 1 once a load at @gpa has faulted, or has not, as @wanted says. */
static int load_until(struct rig *rig, uint64_t gpa, bool wanted,
		      uint64_t deadline)
{
	while (now_ns() < deadline) {
		bool faulted;
		int err = load(rig, gpa, &faulted);

		if (err)
			return err;
		if (faulted == wanted)
			return 1;
	}
	return 0;
}

/*
 * The scanner leaves the zero page alone, which backs the first page of RAM.
 * The last page is the control: that one it really takes away. A second VM
 * waits for that, since the fault that ends the wait could map pages again in
 * the VM that takes it.
 */
static int watch_scan(struct rig *rig, struct rig *witness,
		      struct outcome *outcome)
{
	uint64_t last = rig->ram.size - host_page_size();
	uint64_t control = ALIAS_GPA(witness) + last;
	uint64_t deadline = now_ns() + NUMA_TIMEOUT_NS;
	bool faulted;
	int ret;

	rig->ram.hva[last] = 1;
	ret = load_until(rig, GUEST_RAM, false, deadline);
	if (ret > 0)
		ret = load_until(witness, control, false, deadline);
	if (ret > 0)
		ret = load_until(witness, control, true, deadline);
	if (!ret)
		outcome->obstacle = "no scan could be observed in 15 s";
	if (ret <= 0)
		return ret;

	ret = load(rig, GUEST_RAM, &faulted);
	outcome->value = faulted;
	return ret;
}

int probe_numa_scan(struct rig *rig, struct outcome *outcome)
{
	struct rig *witness;
	int err;

	if (!numa_balancing_mode()) {
		outcome->obstacle = "NUMA balancing is off";
		return 0;
	}
	if (numa_invite_scanner(rig->ram.hva, rig->ram.size)) {
		outcome->obstacle = "it may not set a NUMA policy";
		return 0;
	}

	err = probe_create_rig(&witness);
	if (err)
		return err;
	err = vm_add_slot(witness->vm, ALIAS_GPA(witness), rig->ram.hva,
			  rig->ram.size, 0);
	if (err >= 0)
		err = watch_scan(rig, witness, outcome);
	rig_destroy(witness);
	return err;
}
