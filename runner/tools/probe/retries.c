// SPDX-License-Identifier: GPL-2.0-only
/*
 * What becomes of a fault that an invalidation overtakes? Each fault is on a
 * page that does not exist yet, and so cannot have been mapped ahead.
 */
#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "runner/harness/compat.h"
#include "runner/host/uffd.h"
#include "runner/tools/probe/probe.h"

#define NR_HELD_FAULTS 16
#define FAULT_TIMEOUT_MS 60000

enum disturbance {
	DISCARD_NOTHING,
	DISCARD_FAR_PAGE,
	DISCARD_SAME_PAGE, /* the control: every kernel must repeat this fault */
	NR_DISTURBANCES
};

/* The disturbance comes while the fault waits in userfaultfd. */
static int hold_fault(struct rig *rig, int uffd, uint64_t offset,
		      enum disturbance disturbance)
{
	struct guest_cmd load = { .work = WORK_LOAD,
				  .gpa = GUEST_RAM + offset };
	struct uffdio_zeropage fill = {
		.range = { (uintptr_t)rig->ram.hva + offset, host_page_size() },
	};
	uint64_t far = rig->ram.size - host_page_size();
	char *hva;
	int ret, err = 0;

	rig->ram.hva[far] = 1;
	vcpu_start(rig->vm->vcpus, &load);
	ret = uffd_next_fault(uffd, FAULT_TIMEOUT_MS, &hva);
	if (ret < 0)
		return ret;
	if (ret == 0)
		return fail(ETIMEDOUT, "the guest's fault never came");

	if (disturbance == DISCARD_FAR_PAGE)
		err = memory_discard(&rig->ram, far, host_page_size());
	else if (disturbance == DISCARD_SAME_PAGE)
		err = memory_discard(&rig->ram, offset, host_page_size());
	if (err)
		return err;
	if (ioctl(uffd, UFFDIO_ZEROPAGE, &fill))
		return fail_errno(errno, "UFFDIO_ZEROPAGE failed");
	return vcpu_wait(rig->vm->vcpus);
}

/* How much a disturbance has added to @counter. */
static double added(const struct phase *phases, enum disturbance disturbance,
		    const char *counter)
{
	return counts_get(&phases[disturbance].counts, counter) -
	       counts_get(&phases[DISCARD_NOTHING].counts, counter);
}

/* A kernel that counts its retries may repeat a fault without a second exit. */
static const char *repeat_counter(const struct rig *rig)
{
	if (counters_how(rig->counters, "stage2_retries"))
		return "stage2_retries";
	return "stage2_faults";
}

/* What @disturbance adds to @counter, for each fault that the control repeats. */
static int hold_faults(struct rig *rig, enum disturbance disturbance,
		       const char *counter, struct outcome *outcome)
{
	int err = 0, uffd = uffd_open_missing(rig->ram.hva, rig->ram.size / 2);
	struct phase phases[NR_DISTURBANCES];
	uint64_t offset = 0;
	double nr_repeated;

	if (uffd < 0) {
		outcome->obstacle = "it needs userfaultfd, and so root";
		return 0;
	}
	for (int kind = 0; kind < NR_DISTURBANCES; kind++) {
		phase_begin(rig, &phases[kind], "");
		for (int i = 0; !err && i < NR_HELD_FAULTS;
		     i++, offset += host_page_size())
			err = hold_fault(rig, uffd, offset, kind);
		phase_end(&phases[kind]);
	}
	close(uffd);

	nr_repeated = added(phases, DISCARD_SAME_PAGE, repeat_counter(rig));
	if (nr_repeated > NR_HELD_FAULTS / 2.0)
		outcome->value =
			added(phases, disturbance, counter) / nr_repeated;
	else
		outcome->obstacle =
			"a fault that must be repeated did not show in the count";
	return err;
}

int probe_retry(struct rig *rig, struct outcome *outcome)
{
	return hold_faults(rig, DISCARD_FAR_PAGE, repeat_counter(rig), outcome);
}

int probe_retry_lock(struct rig *rig, struct outcome *outcome)
{
	return hold_faults(rig, DISCARD_SAME_PAGE, "stage2_retries_locked",
			   outcome);
}
