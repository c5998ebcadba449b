// SPDX-License-Identifier: GPL-2.0-only
/* A signal that arrives while the dirty ring is being reset. */
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/mman.h>
#include <time.h>

#include "runner/harness/compat.h"
#include "runner/harness/record.h"
#include "runner/selftests/regress/regress.h"
#include "runner/vmm/arch.h"
#include "runner/vmm/dirty_ring.h"

#define RING_SIZE (64 * KIB)
#define NR_ENTRIES (RING_SIZE / sizeof(struct kvm_dirty_gfn))
#define RESETS_TO_INTERRUPT 4
#define MAX_ROUNDS 200
#define DELAY_STEP_NS 5000

struct ring {
	struct kvm_dirty_gfn *entries;
	uint64_t next;
	timer_t timer;
};

int regress_create_ring(struct vm *vm)
{
	return vm_enable_cap(vm, KVM_CAP_DIRTY_LOG_RING_ACQ_REL, RING_SIZE,
			     "dirty ring");
}

static int harvest(struct ring *ring)
{
	for (int nr = 0;; nr++, ring->next++) {
		struct kvm_dirty_gfn *entry =
			&ring->entries[ring->next % NR_ENTRIES];

		if (entry->flags != KVM_DIRTY_GFN_F_DIRTY)
			return nr;
		entry->flags = KVM_DIRTY_GFN_F_RESET;
	}
}

/* Reset all @nr_entries. Returns 1 if a signal came in the middle. */
static int reset(struct vm *vm, struct ring *ring, int nr_entries,
		 long delay_ns)
{
	const struct itimerspec once = { .it_value.tv_nsec = delay_ns };
	bool interrupted = false;

	if (timer_settime(ring->timer, 0, &once, NULL))
		return fail_errno(errno, "cannot start a timer");
	while (nr_entries) {
		int nr = kvm_ioctl(vm->fd, KVM_RESET_DIRTY_RINGS, 0);

		if (nr < 0)
			return nr;
		nr_entries -= nr;
		interrupted |= nr && nr_entries;
	}
	return interrupted;
}

static int log_and_reset(struct rig *rig, struct ring *ring, const char *name)
{
	uint64_t nr_pages = rig->ram.nr_pages, nr_missed = 0;
	int nr_interrupted = 0;

	for (long round = 1; round <= MAX_ROUNDS; round++) {
		int nr, ret = regress_write_pages(rig, nr_pages, 1);

		if (ret)
			return ret;
		nr = harvest(ring);
		nr_missed += nr_pages - nr;
		if (nr_interrupted == RESETS_TO_INTERRUPT) {
			record_check(name, !nr_missed,
				     "%" PRIu64 " writes were not logged",
				     nr_missed);
			return 0;
		}
		ret = reset(rig->vm, ring, nr, round * DELAY_STEP_NS);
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
	off_t offset = (off_t)(DIRTY_RING_PAGE_OFFSET * host_page_size());
	int err = vm_set_dirty_logging(rig->vm, rig->slot, true);
	struct ring ring = {};

	if (err)
		return err;
	ring.entries = mmap(NULL, RING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED,
			    rig->vm->vcpus[0].fd, offset);
	if (ring.entries == MAP_FAILED)
		return fail_errno(errno, "cannot map the dirty ring");

	signal(SIGURG, do_nothing);
	if (timer_create(CLOCK_MONOTONIC, &event, &ring.timer)) {
		err = fail_errno(errno, "cannot create a timer");
	} else {
		err = log_and_reset(rig, &ring, name);
		timer_delete(ring.timer);
	}
	signal(SIGURG, SIG_DFL);
	munmap(ring.entries, RING_SIZE);
	return err;
}
