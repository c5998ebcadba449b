// SPDX-License-Identifier: GPL-2.0-only
/*
 * A random mix of everything that a host does to guest memory, against vCPUs
 * that verify it. The seed fixes each thread's choices, not how they interleave.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "runner/harness/record.h"
#include "runner/harness/scenario.h"
#include "runner/harness/vm_features.h"
#include "runner/harness/watchdog.h"
#include "runner/host/cgroup.h"
#include "runner/host/knob.h"
#include "runner/measure/debugfs.h"
#include "runner/selftests/torture/torture.h"

#define PROGRESS_STEPS 20
#define POLL_US 50000
/* How often an action may be declined before the run gives up on it. */
#define MAX_TRIES 500

#define LOCKED true
#define RACING false

/* clang-format off */
static const struct action actions[] = {
	{ "uffd",	act_uffd,	30, LOCKED, enable_uffd },
	{ "unprotect",	act_unprotect,	10, LOCKED, enable_uffd },
	{ "mprotect",	act_mprotect,	30, LOCKED, NULL },
	{ "scan",	act_scan,	15, LOCKED, enable_scan },
	{ "soft_dirty",	act_soft_dirty,	3,  RACING, enable_soft_dirty },
	{ "fork",	act_fork,	3,  LOCKED, NULL },
	{ "touch",	act_touch,	20, LOCKED, NULL },
	{ "mood",	act_mood,	10, LOCKED, NULL },
	{ "discard",	act_discard,	15, LOCKED, NULL },
	{ "lazy_free",	act_lazy_free,	4,  LOCKED, enable_swap },
	{ "replace",	act_replace,	10, LOCKED, NULL },
	{ "merge",	act_merge,	15, LOCKED, enable_merge },
	{ "swap",	act_swap,	8,  RACING, enable_swap },
	{ "reclaim",	act_reclaim,	3,  RACING, enable_reclaim },
	{ "cold",	act_cold,	8,  RACING, NULL },
	{ "collapse",	act_collapse,	40, RACING, enable_collapse },
	{ "split",	act_split,	15, RACING, NULL },
	{ "writeback",	act_writeback,	20, RACING, enable_writeback },
	{ "migrate",	act_migrate,	8,  RACING, enable_migrate },
	{ "compact",	act_compact,	1,  RACING, enable_compact },
	{ "numa_scan",	act_numa_scan,	1,  RACING, enable_numa_scan },
	{ "age",	act_age,	8,  RACING, enable_age },
	{ "idle",	act_idle,	8,  RACING, enable_idle },
	{ "slot",	act_slot,	3,  RACING, NULL },
	{ "dirty_log",	act_dirty_log,	10, RACING, enable_dirty_log },
	{ "teardown",	act_teardown,	2,  RACING, NULL },
	{ "switch",	act_switch,	10, RACING, enable_switch },
	{ "sweep",	act_sweep,	15, RACING, enable_sweep },
};
/* clang-format on */

_Static_assert(ARRAY_SIZE(actions) <= MAX_ACTIONS, "too many actions");

/* The host's own counts, as evidence that the actions had their effect. */
static const char *const vmstat_names[] = {
	"pswpout", "pgmigrate_success", "thp_collapse_alloc", "thp_split_pmd",
	"cow_ksm", "numa_pte_updates",	"numa_hint_faults",
};

static const char *action_names[ARRAY_SIZE(actions) + 1];
static uint64_t seconds, min_actions, seed, nr_vcpus, nr_workers, chosen,
	excluded, features;
static const char *dir;

static const struct opt option_table[] = {
	{ "seconds", OPT_NUMBER, &seconds, "10", .min = 1, .max = 1000000,
	  .help = "how long to run, at least" },
	{ "count", OPT_NUMBER, &min_actions, "0",
	  .help = "actions to try, at least" },
	{ "seed", OPT_NUMBER, &seed, "1", .help = "for every random choice" },
	{ "vcpus", OPT_NUMBER, &nr_vcpus, "2", .min = 1, .max = MAX_VCPUS,
	  .help = "vCPUs that write and verify" },
	{ "threads", OPT_NUMBER, &nr_workers, "2", .min = 1, .max = MAX_WORKERS,
	  .help = "host threads that act" },
	{ "action", OPT_LIST, &chosen, "all", .help = "what they do",
	  .choices = action_names },
	{ "except", OPT_LIST, &excluded, NULL, .help = "what they leave out",
	  .choices = action_names },
	VM_FEATURES_OPTION(&features),
	{ .name = "dir",
	  .type = OPT_TEXT,
	  .text = &dir,
	  .help = "a folder on a disk, for the zones that are files" },
	{}
};

/* Options are parsed before the scenario is called. */
static void __attribute__((constructor)) list_choices(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(actions); i++)
		action_names[i] = actions[i].name;
}

static struct worker workers[MAX_WORKERS];
static atomic_uint nr_warm_workers;
static atomic_ulong nr_tried;

/* The whole zone, one huge page, one live page, or anything at all. */
static void aim(struct worker *worker)
{
	struct arena *arena = worker->arena;
	uint64_t size = arena->zone_size, unit;
	uint64_t shape = pick(worker, 6);

	worker->zone = &arena->zones[pick(worker, arena->ledger->nr_zones)];
	unit = worker->zone->memory.granule;
	if (shape == 0)
		unit = size;
	else if (shape == 1)
		unit = MEMORY_HUGE_SIZE;

	worker->start = unit * pick(worker, size / unit);
	worker->size = unit;
	if (shape == 2) {
		uint64_t page = pick(worker, arena->ledger->nr_pages);

		worker->start = arena->ledger->offsets[page] / unit * unit;
	}
	if (shape > 2)
		worker->size +=
			unit * pick(worker, (size - worker->start) / unit);
}

/* Draw the vCPUs to an edge of the range, or inside it, and let them map it. */
static void lure(struct worker *worker)
{
	struct ledger *ledger = worker->arena->ledger;
	uint64_t spots[] = { 0, worker->size, pick(worker, worker->size) };
	uint64_t offset =
		worker->start + spots[pick(worker, ARRAY_SIZE(spots))];
	uint64_t page = worker->zone->index * ledger->nr_pages +
			live_page_after(worker, offset);

	page -= MIN(page, LEDGER_FOCUS / 2);
	ledger_put(ledger->focus[worker - workers], page);
	nap(worker);
}

static void act(struct worker *worker, unsigned int index)
{
	const struct action *action = &actions[index];
	int ret;

	aim(worker);
	lure(worker);
	if (action->locks_zone)
		pthread_mutex_lock(&worker->zone->lock);
	ret = action->run(worker);
	if (action->locks_zone)
		pthread_mutex_unlock(&worker->zone->lock);

	if (ret < 0)
		arena_fail(worker->arena, "%s on zone %s: %s", action->name,
			   worker->zone->name, strerror(-ret));
	if (ret == 0)
		worker->nr_done[index]++;
	nr_tried++;
}

static unsigned int pick_action(struct worker *worker)
{
	uint64_t total = 0;
	unsigned int picked = 0;

	for_each_choice(index, chosen) {
		total += actions[index].weight;
		if (pick(worker, total) < actions[index].weight)
			picked = index;
	}
	return picked;
}

/* However short the run, the workers between them do each action once. */
static void *work(void *arg)
{
	struct worker *worker = arg;
	struct arena *arena = worker->arena;

	for_each_choice(index, chosen) {
		if (worker != &workers[index % nr_workers])
			continue;
		for (int i = 0; i < MAX_TRIES && !worker->nr_done[index] &&
				!arena->stopping;
		     i++)
			act(worker, index);
	}
	nr_warm_workers++;

	while (!arena->stopping)
		act(worker, pick_action(worker));
	return NULL;
}

static void enable_actions(struct arena *arena)
{
	for_each_choice(index, chosen) {
		const struct action *action = &actions[index];
		const char *lack;

		if (!action->enable)
			continue;
		lack = action->enable(arena);
		if (!lack)
			continue;
		record_skip(action->name, "%s", lack);
		chosen &= ~(1ULL << index);
	}
}

static void wait_for_end(struct arena *arena)
{
	uint64_t start = now_ns(), shown = 0, steps = 0, seen_tried = 0;

	while (steps < PROGRESS_STEPS || nr_warm_workers < nr_workers ||
	       nr_tried < min_actions) {
		usleep(POLL_US);
		if (arena->stopping || ledger_get(arena->ledger->error.seen))
			return;
		/* Stop feeding once the run is due to end: one worker may be hung. */
		if (nr_tried > seen_tried &&
		    (steps < PROGRESS_STEPS || nr_tried < min_actions))
			watchdog_feed();
		seen_tried = nr_tried;
		steps = (now_ns() - start) * PROGRESS_STEPS /
			(seconds * NSEC_PER_SEC);
		if (steps > shown && steps <= PROGRESS_STEPS) {
			shown = steps;
			record_progress(shown, PROGRESS_STEPS);
		}
	}
}

static int race(struct arena *arena, struct vm_result *result)
{
	unsigned int nr_started = 0;
	int guest_err, err = 0;

	for (unsigned int i = 0; i < nr_vcpus; i++)
		arena_play(arena, &arena->vm->vcpus[i],
			   (struct guest_cmd){
				   .id = i,
				   .arg = { mix64(mix64(seed) + i) } });

	while (!err && nr_started < nr_workers) {
		struct worker *worker = &workers[nr_started];

		worker->arena = arena;
		worker->player = nr_vcpus + nr_started;
		worker->random = mix64(mix64(seed) + worker->player);
		err = pthread_create(&worker->thread, NULL, work, worker);
		if (!err)
			nr_started++;
	}
	if (err)
		err = fail_errno(err, "cannot create a thread");
	else
		wait_for_end(arena);

	arena->stopping = true;
	while (nr_started)
		pthread_join(workers[--nr_started].thread, NULL);
	vm_stop(arena->vm);
	guest_err = vm_wait(arena->vm, result);
	if (guest_err)
		return guest_err;
	return err;
}

static uint64_t times_done(unsigned int index)
{
	uint64_t sum = 0;

	for (unsigned int i = 0; i < nr_workers; i++)
		sum += workers[i].nr_done[index];
	return sum;
}

static void record_actions(const struct arena *arena)
{
	const char *undone = NULL;

	record_begin_sample("actions", 0);
	for_each_choice(index, chosen) {
		record_u64(actions[index].name, times_done(index));
		if (!times_done(index))
			undone = actions[index].name;
	}
	record_end();
	if (!arena->failed)
		record_check("every_action", !undone, "%s was always declined",
			     undone);
}

static void read_vmstat(double *values)
{
	for (size_t i = 0; i < ARRAY_SIZE(vmstat_names); i++)
		values[i] = vmstat(vmstat_names[i]);
}

static void record_effects(const double *before)
{
	double after[ARRAY_SIZE(vmstat_names)];

	read_vmstat(after);
	record_begin_sample("effects", 0);
	for (size_t i = 0; i < ARRAY_SIZE(vmstat_names); i++)
		record_number(vmstat_names[i], after[i] - before[i]);
	record_end();
}

static void record_checker(const struct arena *arena)
{
	static const char *const kept[] = { "inval_skipped",
					    "inval_write_protected",
					    "inval_split_kept",
					    "stage2_mapped_around" };
	struct checker_counts counts = {};
	uint64_t value;

	if (!arena->has_checker) {
		record_skip("checker", "no checker");
		return;
	}
	checker_sweep(arena->vm, &counts);
	record_begin_sample("checker", 0);
	record_u64("entries_checked", counts.checked + arena->visitor_entries);
	record_u64("checks_skipped", counts.skipped);
	for (size_t i = 0; i < ARRAY_SIZE(kept); i++) {
		if (!debugfs_read_field(arena->vm, "stage2_stats", kept[i],
					&value))
			record_u64(kept[i], value);
	}
	record_end();
	record_check("checker", counts.checked && !counts.violations,
		     "%" PRIu64 " violations in %" PRIu64 " entries",
		     counts.violations, counts.checked);
}

static uint64_t count_full_rings(const struct vm *vm)
{
	uint64_t sum = 0;

	for (unsigned int i = 0; i < vm->nr_vcpus; i++)
		sum += vm->vcpus[i].nr_full_rings;
	return sum;
}

static int torment(struct arena *arena)
{
	double before[ARRAY_SIZE(vmstat_names)];
	struct vm_result result;
	int err;

	read_vmstat(before);
	err = race(arena, &result);
	if (!err && !arena->failed) {
		err = arena_check_words(arena);
		if (!err)
			err = arena_check_files(arena);
	}
	if (err && !arena->failed)
		return err;

	record_actions(arena);
	record_effects(before);
	record_begin_sample("verified", 0);
	record_u64("guest_accesses", result.accesses + arena->visitor_accesses);
	record_u64("host_accesses", arena->host_accesses);
	record_u64("writes_reported", arena->writes_reported);
	if (features & VM_DIRTY_RING)
		record_u64("full_rings", count_full_rings(arena->vm));
	record_end();
	record_checker(arena);
	record_check("data", !arena->failed && result.accesses, "%s",
		     arena->failed ? arena->reason : "the guest never ran");
	return 0;
}

static int run_torture(void)
{
	struct arena arena = {
		.slots_lock = PTHREAD_MUTEX_INITIALIZER,
		.rights_lock =
			PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
		.features = features,
		.sync_uffd = -1,
		.scan_uffd = -1
	};
	int err = 0;

	chosen &= ~excluded;
	if (!chosen)
		return misuse("--except leaves no action");

	record_begin_case("torture");
	record_u64("seed", seed);
	record_u64("seconds", seconds);
	record_u64("vcpus", nr_vcpus);
	record_u64("threads", nr_workers);
	record_vm_features(features);
	record_end();

	err = arena_open(&arena, dir, nr_vcpus, nr_workers);
	if (!err)
		enable_actions(&arena);
	if (!err && chosen)
		err = torment(&arena);
	arena_close(&arena);
	cgroup_destroy();
	return err;
}

HOST_WIDE_SCENARIO(torture,
		   "change guest memory at random while vCPUs verify it",
		   option_table, run_torture,
		   HOST_KSM | HOST_NUMA | HOST_THP | HOST_HUGETLB |
			   HOST_COMPACTION | HOST_SWITCHES);
