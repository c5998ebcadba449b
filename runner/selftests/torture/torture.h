/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Guest RAM is a row of zones, each two huge pages of another kind of mapping
 * and each a slot. vCPUs play in all of them (see runner/guest/ledger.h) while host
 * threads, the workers, throw actions at random parts.
 */
#ifndef RUNNER_SELFTESTS_TORTURE_TORTURE_H
#define RUNNER_SELFTESTS_TORTURE_TORTURE_H

#include <stdatomic.h>

#include "runner/guest/ledger.h"
#include "runner/harness/compat.h"
#include "runner/host/lru_gen.h"
#include "runner/host/memory.h"
#include "runner/vmm/vm.h"

#define MAX_VCPUS (LEDGER_PLAYERS / 2)
#define MAX_WORKERS (LEDGER_PLAYERS / 2)
#define MAX_ACTIONS 32
#define ZONE_HUGE_PAGES 2
/* A bitmap with a bit for each host page of a zone, at any page size. */
#define ZONE_BITMAP_WORDS (ZONE_HUGE_PAGES * MEMORY_HUGE_SIZE / (4 * KIB) / 64)

/* The ledger's slot is first. Each zone then has room to move about in. */
#define LEDGER_GPA GUEST_RAM
#define ZONES_GPA (GUEST_RAM + GIB)

struct zone {
	const char *name;
	unsigned int index;
	struct memory memory;
	bool mergeable;
	/*
	 * Held to change the zone's rights or contents, or to touch it. Actions
	 * that must be invisible to the guest race with those that hold it.
	 */
	pthread_mutex_t lock;

	/* Under the arena's slots_lock. */
	int slot;
	bool in_spare_place;
};

struct arena {
	struct memory ram; /* the addresses of all zones */
	struct memory ledger_memory;
	struct ledger *ledger;
	struct zone zones[LEDGER_ZONES];
	uint64_t zone_size;
	const char *dir; /* for files, or NULL */

	struct vm *vm;
	uint64_t features; /* VM_*; set before arena_open() */
	pthread_mutex_t slots_lock; /* nests inside no other lock */
	pthread_rwlock_t rights_lock; /* shared while a VMA may be read-only */
	bool has_checker;

	int sync_uffd, scan_uffd;
	struct lru_gen lru;

	/* Windows in which an access may fail: those opened, and closed. */
	atomic_ulong denials_begun, denials_ended;

	atomic_bool stopping, failed;
	char reason[256];
	atomic_ulong host_accesses, writes_reported;
	atomic_ulong visitor_accesses, visitor_entries;
};

struct worker {
	struct arena *arena;
	uint32_t player;
	uint64_t random;
	pthread_t thread;
	uint64_t nr_done[MAX_ACTIONS];

	/* What the present action is aimed at. */
	struct zone *zone;
	uint64_t start, size;
};

struct action {
	const char *name;
	/* Returns 0, DECLINED or an error. */
	int (*run)(struct worker *worker);
	unsigned int weight;
	bool locks_zone;
	/* Optional: set the host up. Returns NULL, or what is lacking. */
	const char *(*enable)(struct arena *arena);
};

/* The action does not apply to this zone, or the kernel turned it down. */
#define DECLINED 1

static inline uint64_t pick(struct worker *worker, uint64_t limit)
{
	return ledger_random(&worker->random, limit);
}

static inline char *range_hva(const struct worker *worker)
{
	return worker->zone->memory.hva + worker->start;
}

static inline struct ledger_zone *zone_ledger(const struct worker *worker)
{
	return &worker->arena->ledger->zones[worker->zone->index];
}

static inline uint64_t live_page_after(const struct worker *worker,
				       uint64_t offset)
{
	const struct ledger *ledger = worker->arena->ledger;
	uint64_t page = 0;

	while (page < ledger->nr_pages && ledger->offsets[page] < offset)
		page++;
	return page;
}

static inline void *live_page_hva(const struct worker *worker, uint64_t page)
{
	return worker->zone->memory.hva + worker->arena->ledger->offsets[page];
}

/* Loop over the live pages in the worker's range. */
#define for_each_live_page(page, worker)                                \
	for (uint64_t page = live_page_after(worker, (worker)->start);  \
	     (page) <                                                   \
	     live_page_after(worker, (worker)->start + (worker)->size); \
	     (page)++)

/* arena.c. A failed check sets arena->reason and returns -EPROTO, quietly. */
int arena_open(struct arena *arena, const char *dir, unsigned int nr_vcpus,
	       unsigned int nr_workers);
void arena_close(struct arena *arena);
int arena_fail(struct arena *arena, const char *fmt, ...) PRINTF_LIKE(2, 3);
int arena_add_ledger(struct arena *arena, struct vm *vm);
void arena_play(struct arena *arena, struct vcpu *vcpu, struct guest_cmd cmd);
int arena_check_words(struct arena *arena);
int arena_check_files(struct arena *arena);
int zone_advise(const struct zone *zone, uint64_t start, uint64_t size);

/* watch.c */
void nap(struct worker *worker);
void wait_for_vcpus(struct arena *arena, struct vm *vm, uint64_t nr_accesses);
void wait_for_exits(struct arena *arena);
void watch_writes(struct worker *worker, uint64_t *written);
int expect_reported(struct worker *worker, const uint64_t *written,
		    const uint64_t *reported, const char *by);

/* rights.c */
const char *enable_uffd(struct arena *arena);
const char *enable_scan(struct arena *arena);
const char *enable_soft_dirty(struct arena *arena);
int act_uffd(struct worker *worker);
int act_unprotect(struct worker *worker);
int act_mprotect(struct worker *worker);
int act_scan(struct worker *worker);
int act_soft_dirty(struct worker *worker);
int act_fork(struct worker *worker);

/* contents.c */
bool emulator_loses_changed_bits(void);
const char *enable_merge(struct arena *arena);
int act_touch(struct worker *worker);
int act_mood(struct worker *worker);
int act_discard(struct worker *worker);
int act_lazy_free(struct worker *worker);
int act_replace(struct worker *worker);
int act_merge(struct worker *worker);

/* placement.c */
const char *enable_swap(struct arena *arena);
const char *enable_reclaim(struct arena *arena);
const char *enable_collapse(struct arena *arena);
const char *enable_writeback(struct arena *arena);
const char *enable_migrate(struct arena *arena);
const char *enable_compact(struct arena *arena);
const char *enable_numa_scan(struct arena *arena);
const char *enable_age(struct arena *arena);
const char *enable_idle(struct arena *arena);
int act_swap(struct worker *worker);
int act_reclaim(struct worker *worker);
int act_cold(struct worker *worker);
int act_collapse(struct worker *worker);
int act_split(struct worker *worker);
int act_writeback(struct worker *worker);
int act_migrate(struct worker *worker);
int act_compact(struct worker *worker);
int act_numa_scan(struct worker *worker);
int act_age(struct worker *worker);
int act_idle(struct worker *worker);

/* kvm.c */
const char *enable_switch(struct arena *arena);
const char *enable_sweep(struct arena *arena);
int act_slot(struct worker *worker);
const char *enable_dirty_log(struct arena *arena);
int act_dirty_log(struct worker *worker);
int act_teardown(struct worker *worker);
int act_switch(struct worker *worker);
int act_sweep(struct worker *worker);

#endif
