// SPDX-License-Identifier: GPL-2.0-only
/* Protect huge pages, wholly or in part, and try to write to them. */
#include <errno.h>
#include <inttypes.h>
#include <sys/resource.h>
#include <unistd.h>

#include "runner/harness/record.h"
#include "runner/host/uffd.h"
#include "runner/selftests/backings/backings.h"

#define POLL_MS 10
#define MARK 0x5afe5afe5afe5afeULL

struct trial {
	struct rig *rig;
	int uffd; /* or -1 for mprotect() */
	uint64_t offset, size; /* what is protected */
	uint64_t target; /* the page in it that the guest writes to */
};

static int set_protection(const struct trial *trial, bool on)
{
	const struct memory *ram = &trial->rig->ram;
	char *hva = ram->hva + trial->offset;

	if (trial->uffd < 0)
		return memory_protect(ram, trial->offset, trial->size,
				      on ? PROT_READ : PROT_RW);
	if (on)
		return uffd_protect(trial->uffd, hva, trial->size);
	return uffd_unprotect(trial->uffd, hva, trial->size);
}

/* The mark goes after the page's stamp. */
static bool is_marked(const struct trial *trial, uint64_t offset)
{
	return ((volatile uint64_t *)(trial->rig->ram.hva + offset))[1] == MARK;
}

static int stop_at_fault(struct vcpu *vcpu, int err)
{
	(void)vcpu;
	return err ?: -EPROTO;
}

/* Returns 1 if the host has stopped the write, and 0 if it is done. */
static int try_to_mark(const struct trial *trial, uint64_t offset)
{
	struct vcpu *vcpu = &trial->rig->vm->vcpus[0];
	struct guest_cmd cmd = {
		.work = WORK_STORE,
		.gpa = GUEST_RAM + offset + sizeof(uint64_t),
		.arg = { MARK },
	};
	char *hva;
	int ret;

	vcpu->handle_exit = stop_at_fault;
	vcpu_start(vcpu, &cmd);
	while (trial->uffd >= 0 && vcpu_is_busy(vcpu)) {
		ret = uffd_next_fault(trial->uffd, POLL_MS, &hva);
		if (ret)
			return ret;
	}

	ret = vcpu_wait(vcpu);
	if (ret == -EFAULT && trial->uffd < 0)
		return 1;
	if (ret)
		return fail_errno(-ret, "the guest cannot write");
	return 0;
}

static int release(const struct trial *trial, bool stopped)
{
	struct vcpu *vcpu = &trial->rig->vm->vcpus[0];
	int err = set_protection(trial, false);

	if (err || !stopped)
		return err;
	if (trial->uffd < 0)
		vcpu_resume(vcpu);
	err = vcpu_wait(vcpu);
	if (err)
		return fail_errno(-err, "the guest cannot finish its write");
	return 0;
}

static int write_and_release(const struct trial *trial)
{
	int stopped, err;

	if (trial->offset) {
		stopped = try_to_mark(trial, 0);
		if (stopped < 0)
			return stopped;
		if (!record_check("write_beside_passes",
				  !stopped && is_marked(trial, 0),
				  "a write outside the range was stopped"))
			return -EPROTO;
	}

	stopped = try_to_mark(trial, trial->target);
	if (stopped < 0)
		return stopped;
	record_check("write_is_stopped",
		     stopped && !is_marked(trial, trial->target),
		     "a write at %#" PRIx64 " got past %s", trial->target,
		     trial->uffd < 0 ? "mprotect()" : "uffd-wp");

	err = release(trial, stopped);
	if (err)
		return err;
	record_check("write_arrives", is_marked(trial, trial->target),
		     "the write at %#" PRIx64 " is lost", trial->target);
	return 0;
}

/* These faults show whether a release has given the write bit back. */
static void sample_host_writes(struct rig *rig)
{
	struct rusage before, after;

	getrusage(RUSAGE_THREAD, &before);
	rig_host_write(rig);
	getrusage(RUSAGE_THREAD, &after);

	record_begin_sample("host_write", rig->repeat);
	record_u64("host_faults", after.ru_minflt - before.ru_minflt);
	record_end();
}

static int play(const struct trial *trial)
{
	struct rig *rig = trial->rig;
	bool uffd = trial->uffd >= 0;
	int err;

	err = set_protection(trial, true);
	if (err)
		return err;
	err = rig_sample_sweep(rig, uffd ? "after_protect" : "after_rw_to_r",
			       SWEEP_READ);
	if (err)
		return err;

	err = write_and_release(trial);
	if (err)
		return err;
	err = rig_sample_sweep(rig, uffd ? "after_release" : "after_r_to_rw",
			       SWEEP_READ);
	if (err)
		return err;

	sample_host_writes(rig);
	return rig_sweep(rig, SWEEP_READ);
}

static int run_trial(struct trial trial, bool uffd)
{
	int err = ram_renew(trial.rig);

	if (err)
		return err;
	trial.uffd = -1;
	if (uffd) {
		trial.uffd = uffd_open_for(&trial.rig->ram, 0);
		if (trial.uffd < 0)
			return trial.uffd;
	}

	err = play(&trial);
	if (uffd)
		close(trial.uffd);
	trial.rig->repeat++;
	return err;
}

static int run_trials(struct rig *rig, bool uffd)
{
	uint64_t granule = rig->ram.granule;
	struct trial whole = {
		.rig = rig,
		.size = rig->ram.size,
		.target = ram_used(rig) - host_page_size(),
	};
	struct trial part = {
		.rig = rig,
		.offset = granule,
		.size = granule,
		.target = granule,
	};
	int err = run_trial(whole, uffd);

	if (err || granule == ram_used(rig))
		return err;
	return run_trial(part, uffd);
}

int backings_protection(struct rig *rig)
{
	int err = run_trials(rig, false);

	if (err)
		return err;
	if (uffd_supported(UFFD_FEATURE_WP_HUGETLBFS_SHMEM))
		return run_trials(rig, true);
	record_skip("uffd", "no uffd-wp");
	return 0;
}
