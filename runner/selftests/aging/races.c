// SPDX-License-Identifier: GPL-2.0-only
/*
 * Threads age guest memory without a pause, while the second-stage tables under
 * them are torn down in every way. The verdict is mostly the kernel's own: run
 * this with KASAN and lockdep.
 */
#include <errno.h>
#include <inttypes.h>
#include <sched.h>
#include <stdatomic.h>

#include "runner/harness/aging_rig.h"
#include "runner/harness/compat.h"
#include "runner/harness/record.h"
#include "runner/harness/scenario.h"
#include "runner/host/cgroup.h"
#include "runner/host/lru_gen.h"
#include "runner/selftests/aging/used_pages.h"

#define NR_HUGE_PAGES 2
#define COLLAPSE_TRIES 1000

/* One page of each word is enough to bring its table into being. */
#define STEP (WORD_PAGES / 2)

enum race {
	RACE_UNMAP,
	RACE_COLLAPSE,
	RACE_DIRTY_LOG,
	RACE_SLOT,
	RACE_TEARDOWN,
	RACE_ACCESS,
};

static const char *const race_names[] = {
	[RACE_UNMAP] = "unmap",
	[RACE_COLLAPSE] = "collapse",
	[RACE_DIRTY_LOG] = "dirty_log",
	[RACE_SLOT] = "slot",
	[RACE_TEARDOWN] = "teardown",
	[RACE_ACCESS] = "access",
	NULL,
};

static uint64_t races, nr_rounds;

static const struct opt option_table[] = {
	{ "race", OPT_LIST, &races, "all", .help = "what aging runs against",
	  .choices = race_names },
	{ "rounds", OPT_NUMBER, &nr_rounds, "50", .help = "of each race",
	  .min = 1, .max = 100000000 },
	{}
};

struct arena;

struct ager {
	struct arena *arena;
	int (*age)(struct arena *arena, uint64_t turn);
	pthread_t thread;
	atomic_uint_fast64_t nr_turns;
	atomic_int err;
};

struct arena {
	struct subject subject;
	struct rig *rig;
	struct lru_gen lru;
	enum probe probe;
	struct ager agers[2];
	unsigned int nr_agers;
	atomic_bool stop;
};

/* One turn in four only tests, and the others clear. */
static int age_by_probe(struct arena *arena, uint64_t turn)
{
	uint64_t young, page = turn * WORD_PAGES % arena->rig->ram.nr_pages;
	enum probe_action action = PROBE_CLEAR;

	if (mix64(turn) >> 62 == 0)
		action = PROBE_TEST;
	return probe_age(arena->probe, arena->rig->vm,
			 subject_page(&arena->subject, page), ALL_PAGES, action,
			 &young);
}

static int age_by_mglru(struct arena *arena, uint64_t turn)
{
	(void)turn;
	return lru_gen_pass(&arena->lru);
}

static void *ager_thread(void *arg)
{
	struct ager *ager = arg;

	for (; !ager->err && !ager->arena->stop; ager->nr_turns++)
		ager->err = ager->age(ager->arena, ager->nr_turns);
	return NULL;
}

static int start_ager(struct arena *arena,
		      int (*age)(struct arena *arena, uint64_t turn))
{
	struct ager *ager = &arena->agers[arena->nr_agers];
	int errnum;

	ager->arena = arena;
	ager->age = age;
	errnum = pthread_create(&ager->thread, NULL, ager_thread, ager);
	if (errnum)
		return fail_errno(errnum, "cannot create a thread");
	arena->nr_agers++;
	return 0;
}

static int stop_agers(struct arena *arena)
{
	int err = 0;

	arena->stop = true;
	for (unsigned int i = 0; i < arena->nr_agers; i++) {
		pthread_join(arena->agers[i].thread, NULL);
		if (!err)
			err = arena->agers[i].err;
	}
	return err;
}

/* However busy the machine, no round may go by without aging. */
static int await_agers(struct arena *arena)
{
	for (unsigned int i = 0; i < arena->nr_agers; i++) {
		struct ager *ager = &arena->agers[i];
		uint64_t nr_turns = ager->nr_turns;

		while (!ager->err && ager->nr_turns == nr_turns)
			sched_yield();
		if (ager->err)
			return ager->err;
	}
	return 0;
}

static int sweep(struct arena *arena, struct vm *vm, uint32_t flags)
{
	struct rig *rig = arena->rig;
	struct guest_cmd cmd = { .work = WORK_SWEEP,
				 .flags = flags,
				 .gpa = GUEST_RAM,
				 .nr_pages = rig->ram.nr_pages,
				 .step = STEP };
	int err = vm_run(vm, &cmd, &rig->result);

	rig->wrong_bytes += rig->result.wrong_bytes;
	return err;
}

/* Have the guest map its pages, and be sure that aging is under way. */
static int build_tables(struct arena *arena, struct vm *vm)
{
	int err;

	err = sweep(arena, vm, SWEEP_READ | SWEEP_WRITE);
	if (err)
		return err;
	return await_agers(arena);
}

static int race_unmap(struct arena *arena)
{
	const struct memory *ram = &arena->rig->ram;
	int err;

	err = memory_discard(ram, 0, ram->size);
	if (err)
		return err;
	return sweep(arena, arena->rig->vm, SWEEP_WRITE);
}

/* A page cannot be collapsed while a probe holds it. */
static int collapse(struct arena *arena)
{
	const struct memory *ram = &arena->rig->ram;
	int err, tries = COLLAPSE_TRIES;

	while (madvise(ram->hva, ram->size, MADV_COLLAPSE)) {
		if (errno != EAGAIN || !tries--)
			return fail_errno(errno, "cannot collapse guest RAM");
		err = await_agers(arena);
		if (err)
			return err;
	}
	return 0;
}

/* Replace tables with huge entries, then huge entries with tables. */
static int race_collapse(struct arena *arena)
{
	struct rig *rig = arena->rig;
	int err;

	if (madvise(rig->ram.hva, rig->ram.size, MADV_HUGEPAGE))
		return fail_errno(errno, "cannot ask for huge pages");
	err = collapse(arena);
	if (err)
		return err;
	err = build_tables(arena, rig->vm);
	if (err)
		return err;
	if (madvise(rig->ram.hva, rig->ram.size, MADV_NOHUGEPAGE))
		return fail_errno(errno, "cannot ask for small pages");
	return race_unmap(arena);
}

/* The same exchange, but by KVM alone: the host keeps its huge pages. */
static int race_dirty_log(struct arena *arena)
{
	struct rig *rig = arena->rig;
	int err;

	err = vm_set_dirty_logging(rig->vm, rig->slot, true);
	if (err)
		return err;
	err = build_tables(arena, rig->vm);
	if (err)
		return err;
	return vm_set_dirty_logging(rig->vm, rig->slot, false);
}

static int add_ram(const struct rig *rig, struct vm *vm)
{
	return vm_add_slot(vm, GUEST_RAM, rig->ram.hva, rig->ram.size, 0);
}

static int race_slot(struct arena *arena)
{
	struct rig *rig = arena->rig;
	int err = vm_delete_slot(rig->vm, rig->slot);

	if (err)
		return err;
	rig->slot = add_ram(rig, rig->vm);
	if (rig->slot < 0)
		return rig->slot;
	return 0;
}

/* The next VM is likely to reuse the pages of this one's tables. */
static int race_teardown(struct arena *arena)
{
	struct vm *vm;
	int ret;

	ret = vm_create(&vm, 1);
	if (ret)
		return ret;
	ret = add_ram(arena->rig, vm);
	if (ret >= 0)
		ret = build_tables(arena, vm);
	vm_destroy(vm);
	return ret;
}

static int run_rounds(struct arena *arena, enum race race)
{
	static int (*const rounds[])(struct arena *) = {
		[RACE_UNMAP] = race_unmap,
		[RACE_COLLAPSE] = race_collapse,
		[RACE_DIRTY_LOG] = race_dirty_log,
		[RACE_SLOT] = race_slot,
		[RACE_TEARDOWN] = race_teardown,
	};
	int err;

	for (uint64_t i = 0; i < nr_rounds; i++) {
		err = build_tables(arena, arena->rig->vm);
		if (err)
			return err;
		err = rounds[race](arena);
		if (err)
			return err;
	}
	return build_tables(arena, arena->rig->vm);
}

static int race_agers(struct arena *arena, enum race race)
{
	int ager_err, err = start_ager(arena, age_by_probe);

	if (!err && arena->lru.is_open)
		err = start_ager(arena, age_by_mglru);
	if (!err)
		err = run_rounds(arena, race);
	ager_err = stop_agers(arena);
	if (ager_err)
		return ager_err;
	if (err)
		return err;

	record_begin_sample("race", 0);
	record_u64("probe_turns", arena->agers[0].nr_turns);
	if (arena->nr_agers > 1)
		record_u64("mglru_passes", arena->agers[1].nr_turns);
	record_end();
	return 0;
}

/* The guest touches each page once, while the word is cleared over and over. */
static int count_lost_accesses(struct arena *arena, uint64_t *nr_lost)
{
	struct rig *rig = arena->rig;
	struct guest_cmd cmd = { .work = WORK_SWEEP,
				 .flags = SWEEP_READ | SWEEP_TIMED,
				 .gpa = GUEST_RAM,
				 .nr_pages = WORD_PAGES };
	uint64_t young, seen = 0;
	int guest_err, err = subject_flush_tlb(&arena->subject, rig->vm);
	bool busy = true;

	if (err)
		return err;
	vm_start(rig->vm, &cmd);
	while (!err && busy) {
		busy = vm_is_busy(rig->vm);
		err = probe_age(PROBE_BATCH, rig->vm, rig->ram.hva, ALL_PAGES,
				PROBE_CLEAR, &young);
		seen |= young;
	}
	*nr_lost += __builtin_popcountll(~seen);
	guest_err = rig_wait(rig);
	if (guest_err)
		return guest_err;
	return err;
}

static int race_access(struct arena *arena)
{
	uint64_t nr_lost = 0;
	int err;

	/* Idle page tracking itself loses accesses between a read and a write. */
	if (arena->probe != PROBE_BATCH) {
		record_skip("no_access_lost", "%s",
			    probe_lack(PROBE_BATCH, arena->rig->vm));
		return 0;
	}
	for (uint64_t i = 0; i < nr_rounds; i++) {
		err = count_lost_accesses(arena, &nr_lost);
		if (err)
			return err;
	}
	record_check("no_access_lost", !nr_lost,
		     "%" PRIu64 " of %" PRIu64 " were lost", nr_lost,
		     nr_rounds * WORD_PAGES);
	return 0;
}

static int run_arena(struct arena *arena, enum race race)
{
	const char *lack;
	int err;

	err = subject_fill(&arena->subject);
	if (err)
		return err;
	err = subject_attach_vm(&arena->subject, 1);
	if (err)
		return err;
	if (lru_gen_has(LRU_GEN_CORE | LRU_GEN_WALK)) {
		err = lru_gen_open(&arena->lru);
		if (err)
			return err;
	}

	arena->rig = arena->subject.rig;
	arena->probe = PROBE_BATCH;
	if (probe_lack(PROBE_BATCH, arena->rig->vm))
		arena->probe = PROBE_IDLE;
	lack = probe_lack(arena->probe, arena->rig->vm);
	if (lack) {
		record_skip(race_names[race], "%s", lack);
		return 0;
	}
	if (race == RACE_ACCESS)
		err = race_access(arena);
	else
		err = race_agers(arena, race);
	if (err)
		return err;
	rig_finish(arena->rig);
	return 0;
}

static int run_race(enum race race)
{
	enum backing_type type = BACKING_ANON;
	struct arena arena = {};
	int err;

	if (race == RACE_DIRTY_LOG)
		type = BACKING_THP;

	record_begin_case("aging_races");
	record_text("race", race_names[race]);
	record_u64("rounds", nr_rounds);
	record_end();

	err = subject_create(&arena.subject, type,
			     NR_HUGE_PAGES * host_huge_page_size());
	if (!err)
		err = run_arena(&arena, race);
	subject_destroy(&arena.subject);
	lru_gen_close(&arena.lru);
	return err;
}

static int run_races(void)
{
	int err;

	err = cgroup_create_and_enter();
	if (err)
		return err;
	for_each_choice(race, races) {
		err = run_race(race);
		if (err)
			return err;
	}
	return 0;
}

SCENARIO(aging_races,
	 "race aging against unmap, collapse, slot deletion and teardown",
	 option_table, run_races);
