// SPDX-License-Identifier: GPL-2.0-only
/*
 * Races between invalidations and the refresh of a pfn cache, which is how KVM
 * finds the page of a vCPU's kvmclock.
 */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "runner/harness/record.h"
#include "runner/harness/scenario.h"
#include "runner/measure/debugfs.h"
#include "runner/selftests/held_discards.h"
#include "runner/vmm/arch.h"

#define MSR_KVMCLOCK 0x4b564d01
#define MSR_ENABLE 1
#define POLL_US 1000
#define TIMEOUT_NS (30 * NSEC_PER_SEC)

/* The clock is at the start of RAM, and begins with its version. */
#define CLOCK_PAGE 0
#define OTHER_PAGE 1

enum race_id {
	OUTSIDE, /* another page is being invalidated all along */
	INSIDE, /* the clock's is */
	OVERTAKEN, /* the clock's is discarded just after the lookup */
	NR_RACES
};

static const char *const race_names[NR_RACES + 1] = {
	[OUTSIDE] = "outside",
	[INSIDE] = "inside",
	[OVERTAKEN] = "overtaken",
};

static uint64_t races;

static const struct opt option_table[] = { { "race", OPT_LIST, &races, "all",
					     .help = "what to play",
					     .choices = race_names },
					   {} };

struct refresh {
	struct rig *rig;
	atomic_bool may_start, done;
	bool blocked; /* it went on looking while the window was open */
	int err;
};

static void *enable_clock(void *arg)
{
	struct refresh *refresh = arg;
	union {
		struct kvm_msrs list;
		char space[sizeof(struct kvm_msrs) +
			   sizeof(struct kvm_msr_entry)];
	} msrs = { .list.nmsrs = 1 };

	while (!refresh->may_start)
		usleep(POLL_US);

	msrs.list.entries[0].index = MSR_KVMCLOCK;
	msrs.list.entries[0].data = GUEST_RAM | MSR_ENABLE;
	if (kvm_ioctl(refresh->rig->vm->vcpus[0].fd, KVM_SET_MSRS, &msrs) != 1)
		refresh->err = fail(EINVAL, "cannot enable kvmclock");
	refresh->done = true;
	return NULL;
}

/* Let the refresh go on, until it has finished or comes to the hook again. */
static int follow(struct refresh *refresh)
{
	uint64_t deadline = now_ns() + TIMEOUT_NS;
	const struct vm *vm = refresh->rig->vm;
	int err = hook_release(vm, HOOK_FAULT);

	if (!err)
		err = hook_arm(vm, HOOK_FAULT, GUEST_RAM);
	while (!err && !refresh->done && !refresh->blocked) {
		if (now_ns() > deadline)
			return fail(ETIMEDOUT,
				    "a refresh neither ends nor retries");
		usleep(POLL_US);
		refresh->blocked = hook_reads(vm, HOOK_FAULT, "held");
	}
	return err;
}

static int race_refresh(struct refresh *refresh, enum race_id id)
{
	struct rig *rig = refresh->rig;
	int err = hook_wait_until_held(rig->vm, HOOK_FAULT);

	if (err)
		return err;
	if (id == OVERTAKEN)
		return memory_discard(&rig->ram, 0, host_page_size());
	return follow(refresh);
}

static int play(struct refresh *refresh, enum race_id id)
{
	struct held_discards held;
	uint64_t page = id == OUTSIDE ? OTHER_PAGE : CLOCK_PAGE;
	const struct vm *vm = refresh->rig->vm;
	int close_err, err = held_discards_init(&held, refresh->rig);
	pthread_t thread;

	if (err)
		return err;
	/* Mapping its stack would wait for a discard that holds the mmap lock. */
	if (pthread_create(&thread, NULL, enable_clock, refresh))
		return fail(EAGAIN, "cannot create a thread");

	if (id != OVERTAKEN)
		err = held_discards_add(&held, page * host_page_size());
	if (!err)
		err = hook_arm(vm, HOOK_FAULT, GUEST_RAM);
	refresh->may_start = true;
	if (!err)
		err = race_refresh(refresh, id);

	close_err = held_discards_finish(&held);
	hook_release(vm, HOOK_FAULT);
	pthread_join(thread, NULL);
	if (err)
		return err;
	return close_err ?: refresh->err;
}

static int run_race(struct rig *rig, enum race_id id)
{
	volatile uint32_t *version = (uint32_t *)rig->ram.hva;
	struct refresh refresh = { .rig = rig };
	uint64_t value;
	int err;

	memset(rig->ram.hva, 0, rig->ram.size);
	err = play(&refresh, id);
	if (err)
		return err;
	if (id != OVERTAKEN) {
		record_begin_sample("race", 0);
		record_u64("blocked", refresh.blocked);
		record_end();
	}

	/* KVM writes the clock on the way into the guest. */
	err = vcpu_load(&rig->vm->vcpus[0],
			GUEST_RAM + OTHER_PAGE * host_page_size(), &value);
	if (err)
		return err;
	record_check(
		"clock_reaches_guest", *version != 0,
		"KVM wrote the clock to a page that the host had given up");
	return 0;
}

static int run_case(struct rig *rig, unsigned int id)
{
	rig_begin_case(rig, "refresh");
	record_text("race", race_names[id]);
	rig_end_case(rig);

	/* The same series brought this hook, and HOOK_FAULT to the caches. */
	if (!hook_exists(rig->vm, HOOK_CLOSE)) {
		record_skip("refresh", NO_HOOKS);
		return 0;
	}
	return run_race(rig, id);
}

static int run_refresh(void)
{
	const struct rig_options options = {
		.backings = 1 << BACKING_ANON,
		.size = MIB,
		.nr_vcpus = 1,
		.nr_repeats = 1,
	};

	return rig_run_cases(&options, races, run_case);
}

SCENARIO(refresh, "race kvmclock's pfn cache against invalidations",
	 option_table, run_refresh);
