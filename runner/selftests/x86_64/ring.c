// SPDX-License-Identifier: GPL-2.0-only
/* A signal that arrives while the dirty ring is being reset. */
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <time.h>

#include "runner/harness/compat.h"
#include "runner/harness/record.h"
#include "runner/selftests/regress/regress.h"
#include "runner/vmm/arch.h"
#include "runner/vmm/dirty_ring.h"

/* Room for all of RAM, so that nothing but this test resets the ring. */
#define RING_SIZE (64 * KIB)
#define RESETS_TO_INTERRUPT 4
#define MAX_ROUNDS 200
#define DELAY_STEP_NS 5000

int regress_create_ring(struct vm *vm)
{
	return dirty_rings_enable_sized(vm, 1, RING_SIZE);
}

/* Reset all @nr_entries. Returns 1 if a signal came in the middle. */
static int reset(struct vm *vm, timer_t timer, int nr_entries, long delay_ns)
{
	const struct itimerspec once = { .it_value.tv_nsec = delay_ns };
	bool interrupted = false;

	if (timer_settime(timer, 0, &once, NULL))
		return fail_errno(errno, "cannot start a timer");
	while (nr_entries) {
		int nr = kvm_ioctl(vm->fd, KVM_RESET_DIRTY_RINGS, 0);

		if (nr < 0)
			return nr;
		nr_entries -= nr;
		if (nr && nr_entries)
			interrupted = true;
	}
	return interrupted;
}

static int log_and_reset(struct rig *rig, timer_t timer, const char *name)
{
	uint64_t nr_pages = rig->ram.nr_pages, nr_missed = 0;
	int nr_interrupted = 0;

	for (long round = 1; round <= MAX_ROUNDS; round++) {
		int nr, ret = regress_write_pages(rig, nr_pages, 1);

		if (ret)
			return ret;
		nr = dirty_rings_collect(rig->vm);
		if (nr < 0)
			return nr;
		nr_missed += nr_pages - nr;
		if (nr_interrupted == RESETS_TO_INTERRUPT) {
			record_check(name, !nr_missed,
				     "%" PRIu64 " writes were not logged",
				     nr_missed);
			return 0;
		}
		ret = reset(rig->vm, timer, nr, round * DELAY_STEP_NS);
		if (ret < 0)
			return ret;
		nr_interrupted += ret;
	}
	record_skip(name, "no signal ends a reset early on this kernel");
	return 0;
}

static void do_nothing(int signal)
{
	(void)signal;
}

int regress_ring_signal(struct rig *rig, const char *name)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL,
				  .sigev_signo = SIGURG };
	int err = vm_set_dirty_logging(rig->vm, rig->slot, true);
	timer_t timer;

	if (err)
		return err;
	if (timer_create(CLOCK_MONOTONIC, &event, &timer))
		return fail_errno(errno, "cannot create a timer");

	signal(SIGURG, do_nothing);
	err = log_and_reset(rig, timer, name);
	timer_delete(timer);
	signal(SIGURG, SIG_DFL);
	return err;
}
