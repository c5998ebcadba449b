// SPDX-License-Identifier: GPL-2.0-only
/* The actions of the matrix. Each finds the memory mapped in the guest. */
#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "runner/host/switch.h"
#include "runner/host/uffd.h"
#include "runner/selftests/matrix/matrix.h"

#define POLL_US 1000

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
	err = trial_read_and_write(trial);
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
	err = trial_read_and_write(trial);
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

/* The kernel does it in the background. The watchdog ends a wait in vain. */
static int wait_until_huge_again(struct trial *trial)
{
	const struct memory *memory = &trial->memory;
	uint64_t huge;
	int err;

	if (memory->kind.store != STORE_ANON ||
	    memory->kind.pages != PAGES_THP || trial->source->copies ||
	    switch_get(switch_find("huge_again")) != 1)
		return 0;
	do {
		usleep(POLL_US);
		err = thp_mapped_bytes(memory->hva, memory->size, &huge);
	} while (!err && huge < memory->size);
	return err;
}

/* End a snapshot with some pages still protected, and begin the next. */
static int run_unregister(struct trial *trial)
{
	struct uffdio_range range = { (uintptr_t)trial->memory.hva,
				      trial->memory.size };
	int err;

	err = arm_and_write(trial);
	if (err)
		return err;
	trial_allow(trial, PROT_RW);
	if (ioctl(trial->uffd, UFFDIO_UNREGISTER, &range))
		return fail_errno(errno, "cannot unregister from userfaultfd");
	err = wait_until_huge_again(trial);
	if (err)
		return err;
	err = trial_read_and_write(trial);
	if (err)
		return err;
	err = uffd_register(trial->uffd, trial->memory.hva, trial->memory.size);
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
	err = trial_read_and_write(trial);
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
	return trial_read_and_write(trial);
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
	ACTION(unregister,	run_unregister,		uffd),
	ACTION(scan,		run_protect,		scan),
	ACTION(soft_dirty,	run_protect,		soft_dirty),
	ACTION(fork,		run_protect,		fork),
	ACTION(split,		run_split,		mprotect),
	ACTION(replace,		run_replace,		mprotect),
	ACTION(writeback,	run_protect,		writeback),
	ACTION(merge,		run_protect,		merge),
	ACTION(evict,		run_evict,		mprotect, .lacks = lacks_eviction),
	ACTION(evict_clean,	run_evict_clean,	mprotect, .lacks = lacks_clean_entries),
	ACTION(evict_lazy,	run_evict_lazy,		mprotect, .lacks = lacks_lazy_free),
	ACTION(migrate,		run_migrate,		mprotect, .lacks = lacks_migration),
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
