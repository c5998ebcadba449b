// SPDX-License-Identifier: GPL-2.0-only
/* The actions of the matrix. Each finds the memory mapped in the guest. */
#include <errno.h>

#include "runner/selftests/matrix/matrix.h"

static int disarm(struct trial *trial)
{
	int err;

	err = trial->action->tracker->disarm(trial);
	if (err)
		return err;
	return trial_inspect(trial);
}

static int arm_and_write(struct trial *trial)
{
	int err;

	err = trial_arm(trial);
	if (err)
		return err;
	return trial_write(trial);
}

static int run_protect(struct trial *trial)
{
	int err;

	err = trial_arm(trial);
	if (err)
		return err;
	err = trial_read(trial);
	if (err)
		return err;
	err = trial_write(trial);
	if (err)
		return err;
	return arm_and_write(trial);
}

static int run_release(struct trial *trial)
{
	int err;

	err = trial_arm(trial);
	if (err)
		return err;
	err = trial_read(trial);
	if (err)
		return err;
	err = disarm(trial);
	if (err)
		return err;
	err = trial_read(trial);
	if (err)
		return err;
	err = trial_write(trial);
	if (err)
		return err;
	return arm_and_write(trial);
}

static int run_release_unarmed(struct trial *trial)
{
	int err;

	err = disarm(trial);
	if (err)
		return err;
	err = trial_write(trial);
	if (err)
		return err;
	err = disarm(trial);
	if (err)
		return err;
	return arm_and_write(trial);
}

static int run_transition(struct trial *trial)
{
	int from = trial->action->from, to = trial->action->to;
	int err;

	err = protect_range(trial, from);
	if (err)
		return err;
	err = trial_inspect(trial);
	if (err)
		return err;
	if (from & PROT_READ) {
		err = trial_read(trial);
		if (err)
			return err;
	}
	if ((from & PROT_WRITE) && !trial->source->copies) {
		err = trial_write(trial);
		if (err)
			return err;
	}
	err = protect_range(trial, to);
	if (err)
		return err;
	err = trial_inspect(trial);
	if (err)
		return err;
	err = trial_read(trial);
	if (err)
		return err;
	err = trial_write(trial);
	if (err)
		return err;
	return arm_and_write(trial);
}

/* Cut the VMA, and any huge page with it, while no permission changes. */
static int run_split(struct trial *trial)
{
	int err;

	if (madvise(trial->memory.hva + trial->start, trial->size,
		    MADV_DONTDUMP))
		return fail_errno(errno, "cannot split the mapping");
	err = trial_inspect(trial);
	if (err)
		return err;
	err = trial_read(trial);
	if (err)
		return err;
	return run_protect(trial);
}

static int run_replace(struct trial *trial)
{
	int err;

	if (mmap(trial->memory.hva + trial->start, trial->size, PROT_RW,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
		return fail_errno(errno, "cannot replace the mapping");

	for_each_probe(probe, trial) {
		if (!probe->in_range)
			continue;
		probe->writes_through = false;
		probe->value = 0;
	}
	err = trial_inspect(trial);
	if (err)
		return err;
	err = trial_read(trial);
	if (err)
		return err;
	return trial_write(trial);
}

static const char *lacks_private(const struct source *source)
{
	if (source->kind.shared)
		return "fork() copies no shared memory";
	return NULL;
}

#define RIGHTS_none PROT_NONE
#define RIGHTS_r PROT_READ
#define RIGHTS_rx (PROT_READ | PROT_EXEC)
#define RIGHTS_rw PROT_RW
#define RIGHTS_rwx (PROT_RW | PROT_EXEC)

/* clang-format off */
#define ACTION(id, function, how, ...) \
	{ .name = #id, .run = (function), .tracker = &how##_tracker, __VA_ARGS__ }
#define TRANSITION(a, b) \
	ACTION(a##_to_##b, run_transition, mprotect, .from = RIGHTS_##a, .to = RIGHTS_##b)
#define TRANSITIONS(from, a, b, c, d) \
	TRANSITION(from, a), TRANSITION(from, b), TRANSITION(from, c), TRANSITION(from, d)

const struct action actions[] = {
	ACTION(protect,		run_protect,		uffd),
	ACTION(release,		run_release,		uffd),
	ACTION(release_unarmed,	run_release_unarmed,	uffd),
	ACTION(scan,		run_protect,		scan),
	ACTION(soft_dirty,	run_protect,		soft_dirty),
	ACTION(fork,		run_protect,		fork),
	ACTION(split,		run_split,		mprotect),
	ACTION(replace,		run_replace,		mprotect),
	TRANSITIONS(none, r, rx, rw, rwx),
	TRANSITIONS(r, none, rx, rw, rwx),
	TRANSITIONS(rx, none, r, rw, rwx),
	TRANSITIONS(rw, none, r, rx, rwx),
	TRANSITIONS(rwx, none, r, rx, rw),
	ACTION(freeze_uffd,	run_freeze,		uffd),
	ACTION(freeze_mprotect,	run_freeze,		mprotect),
	ACTION(freeze_fork,	run_freeze,		fork, .lacks = lacks_private),
	ACTION(freeze_paravirt,	run_paravirt_freeze,	uffd, .lacks = lacks_paravirt),
	ACTION(kvmclock,	run_kvmclock,		uffd, .lacks = lacks_paravirt),
	ACTION(kvmclock_scan,	run_kvmclock,		scan, .lacks = lacks_paravirt),
	ACTION(kvmclock_fork,	run_kvmclock,		fork, .lacks = lacks_paravirt),
	ACTION(steal_time,	run_steal_time,		uffd, .lacks = lacks_paravirt),
	{}
};
/* clang-format on */
