// SPDX-License-Identifier: GPL-2.0-only
/* Actions that move, split, join and age pages, and must change no byte. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "runner/host/cgroup.h"
#include "runner/host/compaction.h"
#include "runner/host/idle.h"
#include "runner/host/knob.h"
#include "runner/host/numa.h"
#include "runner/host/pagemap.h"
#include "runner/host/swap.h"
#include "runner/selftests/torture/torture.h"

#define RECLAIM_FORMAT "/sys/fs/cgroup%s/memory.reclaim"
#define RECLAIM_SIZE "512K"
#define MAX_SCAN_NAPS 50
#define SCAN_NAP_US 2000

/* The kernel may refuse for the zone's kind, or for what else is going on. */
static int advise(struct worker *worker, int advice)
{
	if (madvise(range_hva(worker), worker->size, advice))
		return DECLINED;
	return 0;
}

const char *enable_swap(struct arena *arena)
{
	(void)arena;
	if (!swap_total_bytes())
		return "no swap";
	return NULL;
}

int act_swap(struct worker *worker)
{
	return advise(worker, MADV_PAGEOUT);
}

/* Two actions need it, and there is only one. */
static bool enter_cgroup(void)
{
	static bool entered;

	if (!entered)
		entered = !cgroup_create_and_enter();
	return entered;
}

const char *enable_reclaim(struct arena *arena)
{
	const char *lack = enable_swap(arena);

	if (!lack && !enter_cgroup())
		return "cannot reclaim from a cgroup";
	return lack;
}

/* Ordinary reclaim, whose batches mix zones and ask what is in use. */
int act_reclaim(struct worker *worker)
{
	char path[128];

	(void)worker;
	snprintf(path, sizeof(path), RECLAIM_FORMAT, cgroup_name());
	if (knob_write(path, RECLAIM_SIZE))
		return DECLINED;
	return 0;
}

int act_cold(struct worker *worker)
{
	return advise(worker, MADV_COLD);
}

const char *enable_collapse(struct arena *arena)
{
	(void)arena;
	return memory_enable((struct memory_kind){ .pages = PAGES_THP }, NULL,
			     0);
}

int act_collapse(struct worker *worker)
{
	if (worker->zone->memory.kind.pages != PAGES_THP)
		return DECLINED;
	worker->start -= worker->start % MEMORY_HUGE_SIZE;
	worker->size = MEMORY_HUGE_SIZE;
	return advise(worker, MADV_COLLAPSE);
}

/* Cut the VMA at both ends of the range, and let it merge again. */
int act_split(struct worker *worker)
{
	if (advise(worker, MADV_DONTDUMP))
		return DECLINED;
	nap(worker);
	return advise(worker, MADV_DODUMP);
}

const char *enable_writeback(struct arena *arena)
{
	return memory_enable((struct memory_kind){ .store = STORE_FILE },
			     arena->dir, 0);
}

int act_writeback(struct worker *worker)
{
	const struct memory *memory = &worker->zone->memory;

	if (memory->kind.store != STORE_FILE || !memory->kind.shared)
		return DECLINED;
	if (msync(range_hva(worker), worker->size, MS_SYNC))
		return fail_errno(errno, "cannot write a file back");
	return 0;
}

const char *enable_migrate(struct arena *arena)
{
	(void)arena;
	if (!numa_has_node(1))
		return "one node";
	return NULL;
}

int act_migrate(struct worker *worker)
{
	uint64_t nr = 0;
	int node = (int)pick(worker, 2);
	void *pages[LEDGER_PAGES];

	for_each_live_page(page, worker)
		pages[nr++] = live_page_hva(worker, page);
	if (!nr || numa_move_pages(pages, nr, node))
		return DECLINED;
	return 0;
}

const char *enable_compact(struct arena *arena)
{
	(void)arena;
	if (!compaction_usable())
		return "cannot compact memory";
	return NULL;
}

int act_compact(struct worker *worker)
{
	(void)worker;
	if (knob_write(COMPACT_MEMORY, "1"))
		return DECLINED;
	return 0;
}

const char *enable_numa_scan(struct arena *arena)
{
	const struct numa_pace pace = {
		.delay_ms = 10,
		.period_min_ms = 100,
		.period_max_ms = 200,
	};
	const char *lack = enable_migrate(arena);

	if (lack)
		return lack;
	if (!numa_can_set_pace() || numa_set_pace(&pace) ||
	    numa_start_balancing())
		return "cannot control NUMA balancing";
	return NULL;
}

/* The scanner runs by itself. Wait for it to unmap pages, then check at once. */
int act_numa_scan(struct worker *worker)
{
	double before = vmstat("numa_pte_updates");
	bool scanned = false;

	for (int i = 0; i < MAX_SCAN_NAPS && !scanned; i++) {
		usleep(SCAN_NAP_US);
		scanned = vmstat("numa_pte_updates") > before;
	}
	if (!scanned)
		return DECLINED;
	if (!worker->arena->has_checker)
		return 0;
	return act_sweep(worker);
}

const char *enable_age(struct arena *arena)
{
	if (!lru_gen_has(LRU_GEN_CORE))
		return "no MGLRU";
	if (!enter_cgroup() || lru_gen_open(&arena->lru))
		return "cannot age a cgroup";
	return NULL;
}

int act_age(struct worker *worker)
{
	const struct lru_gen *lru = &worker->arena->lru;
	struct lru_gen_command pass;
	int err = lru_gen_prepare(&pass);

	if (err)
		return err;
	/* It loses to a pass of another worker, which is no error here. */
	if (write(lru->fd, pass.text, strlen(pass.text)) < 0)
		return DECLINED;
	return 0;
}

const char *enable_idle(struct arena *arena)
{
	(void)arena;
	if (!idle_usable())
		return "no idle page tracking";
	return NULL;
}

/* Marking a page idle clears its accessed bits, and asking tests them. */
int act_idle(struct worker *worker)
{
	int ret = DECLINED, fd = idle_open();

	if (fd < 0)
		return fd;
	for_each_live_page(page, worker) {
		const char *hva = live_page_hva(worker, page);
		uint64_t entry, pfn;
		bool idle;

		/* One page in four. */
		if (pick(worker, 4))
			continue;
		if (pagemap_read(hva, 1, &entry) || !(entry & PAGEMAP_PRESENT))
			continue;
		pfn = entry & PAGEMAP_PFN;
		if (idle_mark(fd, pfn) == 0 && idle_test(fd, pfn, &idle) == 0)
			ret = 0;
	}
	close(fd);
	return ret;
}
