// SPDX-License-Identifier: GPL-2.0-only
/*
 * Races between a fault and invalidations, played step by step with the
 * kernel's test hooks. The checks are what every kernel must keep; the samples
 * say whether the fault was repeated or kept waiting.
 */
#include <errno.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

#include "runner/harness/record.h"
#include "runner/harness/rig.h"
#include "runner/harness/scenario.h"
#include "runner/host/thread.h"
#include "runner/measure/debugfs.h"
#include "runner/measure/retries.h"
#include "runner/selftests/held_discards.h"

#define MAX_HISTORY 128
#define NR_SLOTS 63 /* open invalidations that the kernel tells apart */
#define POLL_US 1000
#define TIMEOUT_NS (30 * NSEC_PER_SEC)
/* A fault that has been repeated this often is waiting for something. */
#define BLOCKED_RETRIES 32

/* Places in RAM. The first three share a huge page; FAR starts many more. */
enum place {
	TARGET,
	NEXT,
	NEIGHBOUR,
	BETWEEN,
	OTHER,
	FAR
};

#define FAR_PAGES (2 * MAX_HISTORY)

enum action {
	END,
	STOP_FAULT, /* the guest loads from a place, up to the hook */
	RESUME_FAULT, /* it goes on, and has to finish */
	RESUME_BLOCKED, /* it goes on, but must not finish */
	RESUME_CLOSING, /* the discards finish while it checks for them */
	REPLACE, /* discard a place, and write a new value there */
	DISCARD_FAR, /* that many separate ranges, one after another */
	FILL_LOG, /* as many as the kernel remembers */
	OPEN, /* start to discard a place, up to the hook */
	OPEN_FAR, /* that many separate ranges, all at once */
	CLOSE, /* let the discards finish, then any load that waited */
	TRY, /* the guest loads, and may have to wait */
	TRY_BLOCKED, /* the guest loads, and must not finish */
};

struct step {
	enum action action;
	unsigned int arg;
};

enum race_id {
	SAME_PAGE,
	NEXT_PAGE,
	FAR_PAGE,
	HUGE_NEIGHBOUR,
	HUGE_FAR,
	FULL_HISTORY,
	OVERFLOW_FAR,
	OVERFLOW_SAME_PAGE,
	OPENED_LATER,
	OPEN_INSIDE,
	OPEN_OUTSIDE,
	OPEN_BETWEEN,
	OPEN_FIRST_OF_TWO,
	OPEN_SECOND_OF_TWO,
	OPEN_IN_HUGE_PAGE,
	OPEN_OVERFLOW,
	OPEN_OVERFLOW_CLOSED,
	BESIDE_LONG,
	ENDED_FIRST,
	BETWEEN_MANY,
	SPILLED_OPEN,
	SPILLED_CLOSED,
	CLOSED_IN_CHECK,
	NR_RACES
};

static const char *const race_names[NR_RACES + 1] = {
	[SAME_PAGE] = "same_page",
	[NEXT_PAGE] = "next_page",
	[FAR_PAGE] = "far_page",
	[HUGE_NEIGHBOUR] = "huge_neighbour",
	[HUGE_FAR] = "huge_far",
	[FULL_HISTORY] = "full_history",
	[OVERFLOW_FAR] = "overflow_far",
	[OVERFLOW_SAME_PAGE] = "overflow_same_page",
	[OPENED_LATER] = "opened_later",
	[OPEN_INSIDE] = "inside",
	[OPEN_OUTSIDE] = "outside",
	[OPEN_BETWEEN] = "between",
	[OPEN_FIRST_OF_TWO] = "first_of_two",
	[OPEN_SECOND_OF_TWO] = "second_of_two",
	[OPEN_IN_HUGE_PAGE] = "inside_huge",
	[OPEN_OVERFLOW] = "overflow_open",
	[OPEN_OVERFLOW_CLOSED] = "overflow_closed",
	[BESIDE_LONG] = "beside_long",
	[ENDED_FIRST] = "ended_first",
	[BETWEEN_MANY] = "between_many",
	[SPILLED_OPEN] = "spilled_open",
	[SPILLED_CLOSED] = "spilled_closed",
	[CLOSED_IN_CHECK] = "closed_in_check",
};

/* clang-format off */
#define WHILE_STOPPED(...) \
	{ { STOP_FAULT, TARGET }, __VA_ARGS__, { RESUME_FAULT, 0 } }
#define WHILE_OPEN(place, ...) \
	{ { OPEN, place }, __VA_ARGS__, { CLOSE, 0 } }

static const struct script {
	enum backing_type backing;
	struct step steps[7];
} scripts[NR_RACES] = {
	[SAME_PAGE] = { BACKING_ANON, WHILE_STOPPED({ REPLACE, TARGET }) },
	[NEXT_PAGE] = { BACKING_ANON, WHILE_STOPPED({ REPLACE, NEXT }) },
	[FAR_PAGE] = { BACKING_ANON, WHILE_STOPPED({ REPLACE, OTHER }) },
	[HUGE_NEIGHBOUR] = { BACKING_THP,
		WHILE_STOPPED({ REPLACE, NEIGHBOUR }) },
	[HUGE_FAR] = { BACKING_THP, WHILE_STOPPED({ REPLACE, OTHER }) },
	[FULL_HISTORY] = { BACKING_ANON,
		WHILE_STOPPED({ FILL_LOG, 0 }) },
	[OVERFLOW_FAR] = { BACKING_ANON,
		WHILE_STOPPED({ FILL_LOG, 0 }, { DISCARD_FAR, 1 }) },
	[OVERFLOW_SAME_PAGE] = { BACKING_ANON,
		WHILE_STOPPED({ REPLACE, TARGET }, { FILL_LOG, 0 }) },
	[OPENED_LATER] = { BACKING_ANON,
		{ { STOP_FAULT, TARGET }, { OPEN, TARGET },
		  { RESUME_BLOCKED, 0 }, { CLOSE, 0 } } },
	[OPEN_INSIDE] = { BACKING_ANON,
		WHILE_OPEN(TARGET, { TRY_BLOCKED, TARGET }) },
	[OPEN_OUTSIDE] = { BACKING_ANON, WHILE_OPEN(OTHER, { TRY, TARGET }) },
	[OPEN_BETWEEN] = { BACKING_ANON,
		WHILE_OPEN(TARGET, { OPEN, OTHER }, { TRY, BETWEEN }) },
	[OPEN_FIRST_OF_TWO] = { BACKING_ANON,
		WHILE_OPEN(TARGET, { OPEN, OTHER }, { TRY_BLOCKED, TARGET }) },
	[OPEN_SECOND_OF_TWO] = { BACKING_ANON,
		WHILE_OPEN(TARGET, { OPEN, OTHER }, { TRY_BLOCKED, OTHER }) },
	/* Whatever the first load may map, it must not include the second. */
	[OPEN_IN_HUGE_PAGE] = { BACKING_THP,
		WHILE_OPEN(NEIGHBOUR, { TRY, TARGET },
			   { TRY_BLOCKED, NEIGHBOUR }) },
	[OPEN_OVERFLOW] = { BACKING_ANON,
		WHILE_OPEN(TARGET, { FILL_LOG, 0 }, { FILL_LOG, 0 },
			   { TRY_BLOCKED, TARGET }) },
	[OPEN_OVERFLOW_CLOSED] = { BACKING_ANON,
		WHILE_STOPPED({ OPEN, TARGET }, { FILL_LOG, 0 }, { FILL_LOG, 0 },
			      { CLOSE, 0 }) },
	[BESIDE_LONG] = { BACKING_ANON,
		WHILE_OPEN(TARGET, { FILL_LOG, 0 }, { FILL_LOG, 0 },
			   { TRY, OTHER }) },
	[ENDED_FIRST] = { BACKING_ANON,
		WHILE_OPEN(OTHER, { REPLACE, TARGET }, { TRY, TARGET }) },
	[BETWEEN_MANY] = { BACKING_ANON,
		WHILE_OPEN(TARGET, { OPEN_FAR, NR_SLOTS - 1 }, { TRY, OTHER }) },
	[SPILLED_OPEN] = { BACKING_ANON,
		{ { OPEN_FAR, NR_SLOTS }, { OPEN, TARGET },
		  { TRY_BLOCKED, TARGET }, { CLOSE, 0 } } },
	[SPILLED_CLOSED] = { BACKING_ANON,
		WHILE_STOPPED({ OPEN_FAR, NR_SLOTS }, { OPEN, TARGET },
			      { CLOSE, 0 }) },
	[CLOSED_IN_CHECK] = { BACKING_ANON,
		{ { STOP_FAULT, TARGET }, { OPEN, TARGET },
		  { RESUME_CLOSING, TARGET }, { CLOSE, 0 } } },
};
/* clang-format on */

static uint64_t races, history;

static const struct opt option_table[] = {
	{ "race", OPT_LIST, &races, "all", .help = "what to play",
	  .choices = race_names },
	{ "history", OPT_NUMBER, &history, "127",
	  .help = "invalidations that the kernel remembers", .min = 1,
	  .max = MAX_HISTORY },
	{},
};

struct race {
	struct rig *rig;
	struct vcpu *vcpu;
	uint64_t values[FAR]; /* what each place should hold */
	struct held_discards held;
	bool doomed[FAR]; /* by one of those */
	bool stopped; /* at HOOK_FAULT */
	bool loading; /* from the place below */
	enum place place;
	bool blocked; /* a load had to wait */
	bool closed_in_check; /* the discards finished under mmu_lock */
	bool intruded; /* a load finished inside an invalidation */
	bool stale; /* a load returned what was no longer there */
};

static uint64_t offset_of(enum place place)
{
	uint64_t huge = host_huge_page_size(), page = host_page_size();
	const uint64_t offsets[] = {
		[TARGET] = 2 * page,	       [NEXT] = 3 * page,
		[NEIGHBOUR] = huge - page,     [BETWEEN] = huge + 2 * page,
		[OTHER] = 2 * huge + 2 * page, [FAR] = 3 * huge,
	};

	return offsets[place];
}

static void host_store(struct race *race, enum place place)
{
	char *hva = race->rig->ram.hva + offset_of(place);

	race->values[place] = page_stamp(place, ++race->rig->generation);
	*(volatile uint64_t *)hva = race->values[place];
}

static int arm(const struct race *race, const char *hook, enum place place)
{
	return hook_arm(race->rig->vm, hook, GUEST_RAM + offset_of(place));
}

static void start_load(struct race *race, enum place place)
{
	struct guest_cmd cmd = { .work = WORK_LOAD,
				 .gpa = GUEST_RAM + offset_of(place) };

	race->loading = true;
	race->place = place;
	vcpu_start(race->vcpu, &cmd);
}

static int finish_load(struct race *race)
{
	int err = vcpu_wait(race->vcpu);

	race->loading = false;
	race->stale |= race->vcpu->ctl->result.value !=
		       race->values[race->place];
	return err;
}

/* Wait until the load has finished or is plainly blocked. */
static int follow_load(struct race *race)
{
	uint64_t deadline = now_ns() + TIMEOUT_NS;
	struct counts start, counts;

	counters_read(race->rig->counters, &start);
	while (vcpu_is_busy(race->vcpu)) {
		counts = start;
		counts_since(&counts);
		if (counts_get(&counts, "stage2_retries") >= BLOCKED_RETRIES) {
			race->blocked = true;
			return 0;
		}
		if (now_ns() > deadline)
			return fail(ETIMEDOUT,
				    "a fault neither ends nor retries");
		usleep(POLL_US);
	}
	return finish_load(race);
}

/* Every other page, so that no two ranges can be remembered as one. */
static uint64_t far_offset(uint64_t index)
{
	return offset_of(FAR) + 2 * index * host_page_size();
}

static int discard_far(const struct race *race, uint64_t nr_ranges)
{
	int err = 0;

	for (uint64_t i = 0; !err && i < nr_ranges; i++)
		err = memory_discard(&race->rig->ram, far_offset(i),
				     host_page_size());
	return err;
}

static int open_far(struct race *race, uint64_t nr_ranges)
{
	int err = 0;

	for (uint64_t i = 0; !err && i < nr_ranges; i++)
		err = held_discards_add(&race->held, far_offset(i));
	return err;
}

static int close_invalidations(struct race *race)
{
	for (enum place place = TARGET; place < FAR; place++) {
		if (race->doomed[place])
			race->values[place] = 0;
		race->doomed[place] = false;
	}
	return held_discards_finish(&race->held);
}

static int resume_fault(struct race *race)
{
	race->stopped = false;
	return hook_release(race->rig->vm, HOOK_FAULT);
}

static int resume_closing(struct race *race, enum place place)
{
	uint64_t deadline = now_ns() + TIMEOUT_NS;
	const struct vm *vm = race->rig->vm;
	int err = arm(race, HOOK_CLOSE, place);

	if (!err)
		err = resume_fault(race);
	while (!err && hook_reads(vm, HOOK_CLOSE, "armed")) {
		if (now_ns() > deadline)
			return fail(ETIMEDOUT, "a fault makes no retry check");
		usleep(POLL_US);
	}
	race->closed_in_check = hook_reads(vm, HOOK_CLOSE, "closed");
	return err;
}

static int play_step(struct race *race, const struct step *step)
{
	int err = 0;

	switch (step->action) {
	case STOP_FAULT:
		err = arm(race, HOOK_FAULT, step->arg);
		if (err)
			return err;
		race->stopped = true;
		start_load(race, step->arg);
		return hook_wait_until_held(race->rig->vm, HOOK_FAULT);
	case RESUME_FAULT:
		err = resume_fault(race);
		if (err)
			return err;
		return finish_load(race);
	case RESUME_BLOCKED:
		err = resume_fault(race);
		if (!err)
			err = follow_load(race);
		race->intruded |= !race->loading;
		break;
	case RESUME_CLOSING:
		return resume_closing(race, step->arg);
	case REPLACE:
		err = memory_discard(&race->rig->ram, offset_of(step->arg),
				     host_page_size());
		host_store(race, step->arg);
		break;
	case DISCARD_FAR:
		return discard_far(race, step->arg);
	case FILL_LOG:
		return discard_far(race, history);
	case OPEN:
		race->doomed[step->arg] = true;
		return held_discards_add(&race->held, offset_of(step->arg));
	case OPEN_FAR:
		return open_far(race, step->arg);
	case CLOSE:
		err = close_invalidations(race);
		if (!err && race->loading && !race->stopped)
			err = finish_load(race);
		break;
	case TRY:
	case TRY_BLOCKED:
		if (race->loading)
			break;
		start_load(race, step->arg);
		err = follow_load(race);
		race->intruded |= step->action == TRY_BLOCKED && !race->loading;
		break;
	case END:
		break;
	}
	return err;
}

/*
 * Count no further than the end of an invalidation: a fault that begins just
 * before it may rightly find out only under the lock.
 */
static int play(struct race *race, const struct script *script,
		struct counts *counts)
{
	struct counts start;
	int err = 0;

	counters_read(race->rig->counters, &start);
	for (const struct step *step = script->steps; step->action; step++) {
		err = play_step(race, step);
		if (step->action != CLOSE) {
			*counts = start;
			counts_since(counts);
		}
		if (err)
			return err;
	}
	return 0;
}

/* The guest must see what the host writes now, wherever the race took place. */
static int verify_places(struct race *race)
{
	int err;

	for (enum place place = TARGET; place < FAR; place++) {
		host_store(race, place);
		start_load(race, place);
		err = finish_load(race);
		if (err)
			return err;
	}
	return 0;
}

static int run_race(struct rig *rig, const struct script *script)
{
	struct race race = { .rig = rig, .vcpu = &rig->vm->vcpus[0] };
	struct counts counts;
	int err = held_discards_init(&race.held, rig);

	if (err)
		return err;
	rig_host_write(rig);
	for (enum place place = TARGET; place < FAR; place++)
		host_store(&race, place);
	err = memory_verify(&rig->ram);
	if (!err)
		err = play(&race, script, &counts);
	if (err) {
		close_invalidations(&race);
		if (race.stopped)
			resume_fault(&race);
		return err;
	}

	record_begin_sample("race", 0);
	record_u64("blocked", race.blocked);
	if (script == &scripts[CLOSED_IN_CHECK])
		record_u64("closed_in_check", race.closed_in_check);
	record_retries(&counts);
	record_end();

	err = verify_places(&race);
	if (err)
		return err;
	record_check("nothing_mapped_inside_invalidation", !race.intruded,
		     "the guest read a page while it was being invalidated");
	record_check("no_stale_mapping", !race.stale,
		     "the guest read a page that the host had given up");
	rig_finish(rig);
	return 0;
}

static bool has_action(enum race_id id, enum action action)
{
	for (const struct step *step = scripts[id].steps; step->action; step++)
		if (step->action == action)
			return true;
	return false;
}

/* Move to one of the @allowed CPUs, if there are two. New threads follow. */
static int move_to(const cpu_set_t *allowed, int index)
{
	if (CPU_COUNT(allowed) < 2)
		return 0;
	for (int cpu = 0;; cpu++)
		if (CPU_ISSET(cpu, allowed) && !index--)
			return thread_pin(0, cpu);
}

/* The reason to skip a race, or NULL. */
static const char *lacks(const struct vm *vm, enum race_id id,
			 const cpu_set_t *allowed)
{
	bool closing = has_action(id, RESUME_CLOSING);

	if (!hook_exists(vm, HOOK_FAULT))
		return NO_HOOKS;
	/* A kernel without this hook has no slots to run out of either. */
	if ((closing || has_action(id, OPEN_FAR)) &&
	    !hook_exists(vm, HOOK_CLOSE))
		return NO_HOOKS;
	if (closing && CPU_COUNT(allowed) < 2)
		return "needs two CPUs";
	return NULL;
}

/* The vCPU gets a CPU of its own, since HOOK_CLOSE spins there. */
static int run_case(enum race_id id, const cpu_set_t *allowed)
{
	struct rig_options options = {
		.size = offset_of(FAR) + FAR_PAGES * host_page_size(),
		.nr_vcpus = 1,
	};
	struct rig *rig = NULL;
	const char *reason;
	int err = move_to(allowed, 0);

	if (!err)
		err = rig_create(&rig, &options, scripts[id].backing);
	if (!err)
		err = move_to(allowed, 1);
	if (!err)
		err = rig_set_counters(rig, retry_counter_names);
	if (err)
		goto out;
	rig_begin_case(rig, "hold");
	record_text("race", race_names[id]);
	rig_end_case(rig);

	reason = lacks(rig->vm, id, allowed);
	if (reason)
		record_skip("hold", "%s", reason);
	else
		err = run_race(rig, &scripts[id]);
out:
	rig_destroy(rig);
	return err;
}

static int run_hold(void)
{
	uint64_t done = 0;
	cpu_set_t allowed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		return fail_errno(errno, "cannot read the CPU affinity");

	for_each_choice(id, races) {
		int err = run_case(id, &allowed);

		if (err)
			return err;
		record_progress(++done, __builtin_popcountll(races));
	}
	return 0;
}

SCENARIO(hold, "race a fault against invalidations, step by step", option_table,
	 run_hold);
