// SPDX-License-Identifier: GPL-2.0-only
/* Actions that change what memory holds, and keep the ledger in step. */
#include <errno.h>
#include <string.h>

#include "runner/host/ksm.h"
#include "runner/selftests/torture/torture.h"
#include "runner/vmm/arch.h"

/* On QEMU's powerpc, a store that follows a load leaves its entry clean. */
bool emulator_loses_changed_bits(void)
{
	return !strcmp(arch_name, "ppc64le") && arch_is_emulated();
}

/*
 * Reclaim would drop such a store with its page, so have the kernel dirty the
 * page, and load nothing from it until the store is done. KVM does as much for a
 * vCPU, when it grants write access.
 */
static int play_on_dirty_page(struct worker *worker,
			      const struct ledger_visit *visit)
{
	uint32_t odds = ledger_get(zone_ledger(worker)->write_odds);

	if (pick(worker, 256) < odds) {
		if (madvise(live_page_hva(worker, visit->page),
			    host_page_size(), MADV_POPULATE_WRITE))
			return fail_errno(errno, "cannot dirty zone %s",
					  worker->zone->name);
		ledger_write(visit);
	}
	if (!ledger_read(visit, pick(worker, visit->ledger->nr_players)))
		worker->arena->stopping = true;
	return 0;
}

/* The host's own faults copy pages and upgrade entries behind KVM's back. */
int act_touch(struct worker *worker)
{
	bool dirty_first = emulator_loses_changed_bits();
	struct arena *arena = worker->arena;
	struct ledger_visit visit = { .ledger = arena->ledger,
				      .zone = worker->zone->index,
				      .player = worker->player };

	for_each_live_page(page, worker) {
		int err = 0;

		visit.page = page;
		visit.words = live_page_hva(worker, page);
		if (dirty_first)
			err = play_on_dirty_page(worker, &visit);
		else if (!ledger_play(&visit, &worker->random))
			arena->stopping = true;
		if (err)
			return err;
		arena->host_accesses++;
	}
	return 0;
}

/* Vary how often a zone is written: shared pages last only if that is rare. */
int act_mood(struct worker *worker)
{
	static const uint32_t odds[] = { 0, 2, 16, 64, 128 };

	ledger_put(zone_ledger(worker)->write_odds,
		   odds[pick(worker, ARRAY_SIZE(odds))]);
	return 0;
}

static void next_epoch(struct worker *worker)
{
	struct ledger_page *pages = zone_ledger(worker)->pages;

	ledger_fence();
	for_each_live_page(page, worker)
		ledger_put(pages[page].epoch, pages[page].epoch + 1);
	ledger_fence();
}

static int drop_pages(struct worker *worker, int advice)
{
	if (madvise(range_hva(worker), worker->size, advice))
		return fail_errno(errno, "cannot discard from zone %s",
				  worker->zone->name);
	return 0;
}

int act_discard(struct worker *worker)
{
	struct memory_kind kind = worker->zone->memory.kind;
	int err;

	/* Unmapping shared memory loses nothing. Not every disk has holes. */
	if (kind.shared && (kind.store == STORE_FILE || pick(worker, 2)))
		return drop_pages(worker, MADV_DONTNEED);

	next_epoch(worker);
	err = drop_pages(worker, kind.shared ? MADV_REMOVE : MADV_DONTNEED);
	next_epoch(worker);
	return err;
}

/* Evict pages that are simply dropped in one batch with some that are not. */
int act_lazy_free(struct worker *worker)
{
	const struct memory *memory = &worker->zone->memory;
	int err;

	if (memory->kind.store != STORE_ANON ||
	    memory->kind.pages == PAGES_HUGETLB)
		return DECLINED;

	next_epoch(worker);
	err = drop_pages(worker, MADV_FREE);
	if (!err && madvise(memory->hva, memory->size, MADV_PAGEOUT))
		err = fail_errno(errno, "cannot evict zone %s",
				 worker->zone->name);
	/* The ledger cannot tell when a page that is left would go. */
	if (!err)
		err = drop_pages(worker, MADV_DONTNEED);
	next_epoch(worker);
	return err;
}

int act_replace(struct worker *worker)
{
	const struct zone *zone = worker->zone;
	int err;

	if (!zone->memory.kind.shared)
		next_epoch(worker);
	err = memory_remap(&zone->memory, worker->start, worker->size);
	if (!zone->memory.kind.shared)
		next_epoch(worker);
	if (err)
		return err;
	return zone_advise(zone, worker->start, worker->size);
}

const char *enable_merge(struct arena *arena)
{
	(void)arena;
	if (!ksm_usable())
		return "cannot control KSM";
	return NULL;
}

/* Give ksmd equal pages, by writing a zero after the players' words. */
int act_merge(struct worker *worker)
{
	uint32_t *odds = &zone_ledger(worker)->write_odds;
	int err;

	if (!worker->zone->mergeable)
		return DECLINED;
	ledger_put(*odds, pick(worker, 2));
	err = act_discard(worker);
	for_each_live_page(page, worker) {
		volatile uint64_t *words = live_page_hva(worker, page);

		words[LEDGER_PLAYERS] = 0;
	}
	if (!err)
		err = ksm_merge();
	ledger_put(*odds, 16);
	return err;
}
