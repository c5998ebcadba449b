// SPDX-License-Identifier: GPL-2.0-only
/*
 * Which huge pages come back after a snapshot, and that nothing is lost when one
 * does. RAM is two of them: the subject, which a case puts into some state, and
 * the control. The kernel works upwards, so once the control is huge again it
 * has made up its mind about the subject.
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runner/harness/record.h"
#include "runner/harness/scenario.h"
#include "runner/host/child.h"
#include "runner/host/page_flags.h"
#include "runner/host/pagemap.h"
#include "runner/host/pin.h"
#include "runner/host/switch.h"
#include "runner/host/written.h"
#include "runner/selftests/rejoin/steps.h"

#define SUBJECT_SIZE MEMORY_HUGE_SIZE
/* The page of the subject that a case singles out: neither end of it. */
#define ODD_PAGE 300
#define TIMEOUT_MS 60000
/* Where the control must stay small too, there is no event to wait for. */
#define SETTLE_MS 400

struct trial {
	struct rig *rig;
	char *subject, *control, *odd_page;
	uint64_t *frames;
	uint32_t generation; /* as the snapshot began */
	int uffd;
	int held; /* a pin, or a pipe that holds a page */
	pid_t child;
};

enum outcome {
	BOTH_HUGE,
	SUBJECT_SMALL,
	BOTH_SMALL
};

/* Each step is optional. */
struct trial_case {
	enum outcome outcome;
	bool (*usable)(void);
	int (*before)(struct trial *trial); /* the snapshot */
	int (*during)(struct trial *trial); /* once both are split */
	int (*end)(struct trial *trial); /* in place of unregistering */
	int (*after)(struct trial *trial);
};

static int advise(void *hva, uint64_t size, int advice)
{
	if (madvise(hva, size, advice))
		return fail_errno(errno, "madvise(%d) failed", advice);
	return 0;
}

static int guest_write(struct trial *trial)
{
	return rig_sweep(trial->rig, SWEEP_READ | SWEEP_WRITE);
}

/* Protection */

static int release_all_but_one(struct trial *trial)
{
	const struct memory *ram = &trial->rig->ram;
	char *next = trial->odd_page + host_page_size();
	int err;

	err = uffd_unprotect(trial->uffd, ram->hva, trial->odd_page - ram->hva);
	if (err)
		return err;
	return uffd_unprotect(trial->uffd, next, ram->hva + ram->size - next);
}

static int expect_write_reported(struct trial *trial)
{
	char *hva = NULL;
	int err, ret = 0;

	rig_start_sweep(trial->rig, SWEEP_READ | SWEEP_WRITE);
	while (!ret && vm_is_busy(trial->rig->vm))
		ret = uffd_next_fault(trial->uffd, 10, &hva);
	record_check("write_reported", hva == trial->odd_page,
		     "a write to the protected page was not reported");

	close(trial->uffd);
	trial->uffd = -1;
	err = rig_wait(trial->rig);
	if (ret < 0)
		return ret;
	return err;
}

/* Sharing */

static int keep_control_private(struct trial *trial)
{
	return advise(trial->control, SUBJECT_SIZE, MADV_DONTFORK);
}

static int share_with_child(struct trial *trial)
{
	return child_start(&trial->child);
}

/* Let the guest write, then read another's view of the odd page from @fd. */
static int expect_unseen(struct trial *trial, int fd, const char *who)
{
	uint64_t stamp;
	int err = guest_write(trial);

	if (err)
		return err;
	if (read(fd, &stamp, sizeof(stamp)) != sizeof(stamp))
		return fail_errno(errno, "cannot read the page of %s", who);
	record_check("write_private",
		     stamp == page_stamp(ODD_PAGE, trial->generation),
		     "a later write leaked to %s", who);
	return 0;
}

static int expect_unseen_by_child(struct trial *trial)
{
	char path[32];
	int err, fd;

	snprintf(path, sizeof(path), "/proc/%d/mem", trial->child);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return fail_errno(errno, "cannot open %s", path);
	lseek(fd, (off_t)(uintptr_t)trial->odd_page, SEEK_SET);
	err = expect_unseen(trial, fd, "the child");
	close(fd);
	return err;
}

/* A child leaves its view of a page in a pipe. Then only we map the page. */
static int let_child_hold(struct trial *trial)
{
	struct iovec page = { trial->odd_page, host_page_size() };
	int ends[2], status = -1;
	pid_t child;

	if (pipe2(ends, O_CLOEXEC))
		return fail_errno(errno, "cannot create a pipe");
	trial->held = ends[0];
	child = fork();
	if (!child)
		_exit(vmsplice(ends[1], &page, 1, 0) < 0);
	if (child > 0)
		waitpid(child, &status, 0);
	close(ends[1]);
	if (status)
		return fail(EIO, "a child could not put its page into a pipe");
	return 0;
}

static int expect_unseen_by_holder(struct trial *trial)
{
	return expect_unseen(trial, trial->held, "the pipe");
}

/* A split hands on what the PMD says of sharing, not what the PTEs once did. */
static int share_then_split(struct trial *trial)
{
	struct memory *ram = &trial->rig->ram;
	int err;

	err = share_with_child(trial);
	if (err)
		return err;
	err = memory_protect(ram, 0, host_page_size(), PROT_READ);
	if (err)
		return err;
	err = memory_protect_all(ram, PROT_RW);
	if (err)
		return err;
	return expect_unseen_by_child(trial);
}

/* Contents and pins */

static int replace_page(struct trial *trial)
{
	uint64_t *page = (uint64_t *)trial->odd_page;
	int err = advise(page, host_page_size(), MADV_DONTNEED);

	if (err)
		return err;
	*page = page_stamp(ODD_PAGE, trial->generation);
	page_fill_body(page, host_page_size(), ODD_PAGE);
	return 0;
}

static int pin_subject(struct trial *trial)
{
	trial->held = pin_open(trial->subject, SUBJECT_SIZE);
	if (trial->held < 0)
		return trial->held;
	return 0;
}

static int lock_subject(struct trial *trial)
{
	if (mlock(trial->subject, SUBJECT_SIZE))
		return fail_errno(errno, "cannot lock guest memory");
	return 0;
}

static int expect_locked(struct trial *trial)
{
	uint64_t flags;
	int err = page_flags_read(trial->frames[0] & PAGEMAP_PFN, &flags);

	if (err)
		return err;
	record_check("still_locked", flags & PAGE_FLAG(UNEVICTABLE),
		     "a locked page can be evicted");
	return 0;
}

/* Its entries look like NUMA hints, which a release would wipe. */
static int forbid_access(struct trial *trial)
{
	return memory_protect(&trial->rig->ram, 0, SUBJECT_SIZE, PROT_NONE);
}

static int expect_inaccessible(struct trial *trial)
{
	record_check("still_inaccessible",
		     access(trial->odd_page, F_OK) && errno == EFAULT,
		     "an inaccessible page can be read");
	return memory_protect_all(&trial->rig->ram, PROT_RW);
}

/* Soft-dirty bits */

static int start_tracking(struct trial *trial __attribute__((unused)))
{
	return soft_dirty_clear();
}

/* The first page is the one that has been released. */
static int track_one_write(struct trial *trial)
{
	int err = soft_dirty_clear();

	if (err)
		return err;
	*(volatile uint64_t *)trial->subject = page_stamp(0, trial->generation);
	return 0;
}

/* Linux makes dirty entries soft-dirty when it unprotects several at once. */
static int release_singly(struct trial *trial)
{
	return release_every(trial->uffd, &trial->rig->ram, host_page_size());
}

static int expect_soft_dirty(struct trial *trial, uint64_t expected)
{
	uint64_t bitmap[SUBJECT_SIZE / (4 * KIB) / 64] = {}, nr = 0;
	int err = soft_dirty_read(trial->subject, SUBJECT_SIZE, bitmap);

	if (err)
		return err;
	for (size_t i = 0; i < ARRAY_SIZE(bitmap); i++)
		nr += __builtin_popcountll(bitmap[i]);
	record_check("soft_dirty", nr == expected,
		     "%" PRIu64 " pages are soft-dirty, not %" PRIu64, nr,
		     expected);
	return 0;
}

static int expect_one_write(struct trial *trial)
{
	return expect_soft_dirty(trial, 1);
}

static int expect_tracking_to_last(struct trial *trial)
{
	int err;

	err = expect_soft_dirty(trial, 0);
	if (err)
		return err;
	err = guest_write(trial);
	if (err)
		return err;
	return expect_soft_dirty(trial, SUBJECT_SIZE / host_page_size());
}

/* Policies */

static int advise_against(struct trial *trial)
{
	return advise(trial->subject, SUBJECT_SIZE, MADV_NOHUGEPAGE);
}

static int set_thp_disable(unsigned long disable)
{
	if (prctl(PR_SET_THP_DISABLE, disable, 0UL, 0UL, 0UL))
		return fail_errno(errno, "PR_SET_THP_DISABLE failed");
	return 0;
}

static int disable_thp(struct trial *trial __attribute__((unused)))
{
	return set_thp_disable(1);
}

static int enable_thp(struct trial *trial __attribute__((unused)))
{
	return set_thp_disable(0);
}

static int set_never(struct trial *trial __attribute__((unused)))
{
	return thp_set_folio_policy(MEMORY_HUGE_SIZE, "never");
}

static int set_madvise(struct trial *trial __attribute__((unused)))
{
	return thp_set_folio_policy(MEMORY_HUGE_SIZE, "madvise");
}

static int destroy_vm(struct trial *trial)
{
	counters_close(trial->rig->counters);
	trial->rig->counters = NULL;
	vm_destroy(trial->rig->vm);
	trial->rig->vm = NULL;
	return 0;
}

enum {
	CASE_PROTECTED,
	CASE_SHARED,
	CASE_HELD,
	CASE_SHARED_LATER,
	CASE_REPLACED,
	CASE_PINNED,
	CASE_LOCKED,
	CASE_INACCESSIBLE,
	CASE_PARTLY_WRITTEN,
	CASE_UNWRITTEN,
	CASE_NOHUGEPAGE,
	CASE_PRCTL,
	CASE_NEVER,
	CASE_NO_VM,
	NR_CASES
};

static const char *const case_names[NR_CASES + 1] = {
	[CASE_PROTECTED] = "protected",
	[CASE_SHARED] = "shared",
	[CASE_HELD] = "held",
	[CASE_SHARED_LATER] = "shared_later",
	[CASE_REPLACED] = "replaced",
	[CASE_PINNED] = "pinned",
	[CASE_LOCKED] = "locked",
	[CASE_INACCESSIBLE] = "inaccessible",
	[CASE_PARTLY_WRITTEN] = "partly_written",
	[CASE_UNWRITTEN] = "unwritten",
	[CASE_NOHUGEPAGE] = "nohugepage",
	[CASE_PRCTL] = "prctl",
	[CASE_NEVER] = "never",
	[CASE_NO_VM] = "no_vm",
};

static const struct trial_case cases[NR_CASES] = {
	[CASE_PROTECTED] = { SUBJECT_SMALL, .end = release_all_but_one,
			     .after = expect_write_reported },
	[CASE_SHARED] = { SUBJECT_SMALL, .before = keep_control_private,
			  .during = share_with_child,
			  .after = expect_unseen_by_child },
	[CASE_HELD] = { SUBJECT_SMALL, .before = keep_control_private,
			.during = let_child_hold,
			.after = expect_unseen_by_holder },
	[CASE_SHARED_LATER] = { BOTH_HUGE, .after = share_then_split },
	[CASE_REPLACED] = { SUBJECT_SMALL, .during = replace_page },
	[CASE_PINNED] = { BOTH_HUGE, pin_usable, .before = pin_subject },
	[CASE_LOCKED] = { BOTH_HUGE, page_flags_usable, .before = lock_subject,
			  .after = expect_locked },
	[CASE_INACCESSIBLE] = { BOTH_HUGE, .during = forbid_access,
				.after = expect_inaccessible },
	[CASE_PARTLY_WRITTEN] = { SUBJECT_SMALL, soft_dirty_supported,
				  .during = track_one_write,
				  .end = release_singly,
				  .after = expect_one_write },
	[CASE_UNWRITTEN] = { BOTH_HUGE, soft_dirty_supported,
			     .during = start_tracking, .end = release_singly,
			     .after = expect_tracking_to_last },
	[CASE_NOHUGEPAGE] = { SUBJECT_SMALL, .during = advise_against },
	[CASE_PRCTL] = { BOTH_SMALL, .during = disable_thp,
			 .after = enable_thp },
	[CASE_NEVER] = { BOTH_SMALL, .during = set_never,
			 .after = set_madvise },
	[CASE_NO_VM] = { BOTH_SMALL, .during = destroy_vm },
};

static uint64_t chosen;

static const struct opt option_table[] = {
	{ "case", OPT_LIST, &chosen, "all",
	  .help = "the state of the huge page", .choices = case_names },
	{}
};

static int run_step(int (*step)(struct trial *trial), struct trial *trial)
{
	return step ? step(trial) : 0;
}

static int split_both(struct trial *trial)
{
	struct memory *ram = &trial->rig->ram;
	int err;

	trial->generation = trial->rig->generation;
	trial->uffd = uffd_open_for(ram, 0);
	if (trial->uffd < 0)
		return trial->uffd;
	err = uffd_protect(trial->uffd, ram->hva, ram->size);
	if (err)
		return err;
	return release_every(trial->uffd, ram, SUBJECT_SIZE);
}

static int unregister(struct trial *trial)
{
	return unregister_ram(trial->uffd, &trial->rig->ram);
}

static int check_size(const char *name, const char *hva, bool huge)
{
	uint64_t bytes;
	int err = count_huge_bytes(hva, SUBJECT_SIZE, &bytes);

	if (err)
		return err;
	record_check(name, (bytes != 0) == huge, "it is %s",
		     huge ? "still small" : "mapped huge");
	return 0;
}

static int check_outcome(struct trial *trial, enum outcome outcome)
{
	char *awaited = outcome == BOTH_HUGE ? trial->subject : trial->control;
	double moved;
	int err;

	err = await_huge(awaited, trial->control + SUBJECT_SIZE - awaited,
			 outcome == BOTH_SMALL ? SETTLE_MS : TIMEOUT_MS);
	if (err)
		return err;
	err = check_size("subject_size", trial->subject, outcome == BOTH_HUGE);
	if (err)
		return err;
	err = check_size("control_size", trial->control, outcome != BOTH_SMALL);
	if (err)
		return err;

	err = count_moved(&trial->rig->ram, trial->frames, &moved);
	if (err)
		return err;
	record_check("same_frames", moved == 0, "%g pages have moved", moved);
	return 0;
}

static int play(struct trial *trial, const struct trial_case *which)
{
	struct rig *rig = trial->rig;
	int err;

	err = populate_huge(rig);
	if (!err)
		err = run_step(which->before, trial);
	if (!err)
		err = split_both(trial);
	if (!err)
		err = run_step(which->during, trial);
	if (!err)
		err = read_frames(&rig->ram, &trial->frames);
	if (!err)
		err = run_step(which->end ?: unregister, trial);
	if (!err)
		err = check_outcome(trial, which->outcome);
	if (!err)
		err = run_step(which->after, trial);
	if (err || !rig->vm)
		return err;

	err = rig_sweep(rig, SWEEP_READ | SWEEP_WRITE | SWEEP_BODY);
	if (err)
		return err;
	rig_finish(rig);
	return 0;
}

static int run_case(unsigned int index)
{
	static const char *const no_counters[] = { NULL };
	const struct trial_case *which = &cases[index];
	struct rig_options options = {
		.size = 2 * SUBJECT_SIZE,
		.nr_vcpus = 1,
		.counters = no_counters,
	};
	struct trial trial = { .uffd = -1, .held = -1 };
	int err = rig_create(&trial.rig, &options, BACKING_THP);

	if (err)
		return err;
	trial.subject = trial.rig->ram.hva;
	trial.control = trial.subject + SUBJECT_SIZE;
	trial.odd_page = trial.subject + ODD_PAGE * host_page_size();

	rig_begin_case(trial.rig, "rejoin_limits");
	record_text("state", case_names[index]);
	rig_end_case(trial.rig);
	if (which->usable && !which->usable())
		record_skip(case_names[index], "this host cannot set it up");
	else
		err = play(&trial, which);

	child_stop(&trial.child);
	if (trial.held >= 0)
		close(trial.held);
	if (trial.uffd >= 0)
		close(trial.uffd);
	free(trial.frames);
	rig_destroy(trial.rig);
	return err;
}

static int run_rejoin_limits(void)
{
	struct memory_kind thp = { STORE_ANON, PAGES_THP, .shared = false };
	const char *lacking = "needs the switch huge_again, turned on";

	if (switch_get(switch_find("huge_again")) == 1)
		lacking = memory_enable(thp, NULL, 0);
	if (lacking) {
		record_skip("rejoin_limits", "%s", lacking);
		return 0;
	}

	for_each_choice(index, chosen) {
		int err = run_case(index);

		if (err)
			return err;
	}
	return 0;
}

HOST_WIDE_SCENARIO(rejoin_limits,
		   "check which huge pages come back after a snapshot",
		   option_table, run_rejoin_limits, HOST_THP);
