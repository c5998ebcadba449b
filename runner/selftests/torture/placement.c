// SPDX-License-Identifier: GPL-2.0-only
/* Actions that move, split, join and age pages, and must change no byte. */
#include <errno.h>
#include <fcntl.h>
#include <linux/mempolicy.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runner/host/cgroup.h"
#include "runner/host/knob.h"
#include "runner/host/pagemap.h"
#include "runner/selftests/torture/torture.h"

#define COMPACT "/proc/sys/vm/compact_memory"
#define IDLE_BITMAP "/sys/kernel/mm/page_idle/bitmap"
#define NUMA_BALANCING "/proc/sys/kernel/numa_balancing"
#define NUMA_TUNING "/sys/kernel/debug/sched/numa_balancing"
#define MAX_SCAN_NAPS 50

/* The kernel may refuse for the zone's kind, or for what else is going on. */
static int advise(struct worker *worker, int advice)
{
	return madvise(range_hva(worker), worker->size, advice) ? DECLINED : 0;
}

const char *enable_swap(struct arena *arena)
{
	uint64_t size;

	(void)arena;
	if (knob_read_field("/proc/meminfo", "SwapTotal", &size) || !size)
		return "no swap";
	return NULL;
}

int act_swap(struct worker *worker)
{
	return advise(worker, MADV_PAGEOUT);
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
	return access("/sys/devices/system/node/node1", F_OK) ? "one node" :
								NULL;
}

int act_migrate(struct worker *worker)
{
	uint64_t stride = worker->arena->ledger->stride, nr = 0;
	int nodes[LEDGER_PAGES], status[LEDGER_PAGES];
	int node = (int)pick(worker, 2);
	void *pages[LEDGER_PAGES];

	for_each_live_page(page, worker) {
		pages[nr] = worker->zone->memory.hva + page * stride;
		nodes[nr++] = node;
	}
	if (!nr || syscall(SYS_move_pages, 0, nr, pages, nodes, status,
			   MPOL_MF_MOVE) < 0)
		return DECLINED;
	return 0;
}

const char *enable_compact(struct arena *arena)
{
	(void)arena;
	return access(COMPACT, W_OK) ? "cannot compact memory" : NULL;
}

int act_compact(struct worker *worker)
{
	(void)worker;
	return knob_write(COMPACT, "1") ? DECLINED : 0;
}

const char *enable_numa_scan(struct arena *arena)
{
	const char *lack = enable_migrate(arena);

	if (lack)
		return lack;
	if (access(NUMA_TUNING, W_OK) ||
	    knob_set(NUMA_TUNING "/scan_delay_ms", "10") ||
	    knob_set(NUMA_TUNING "/scan_period_min_ms", "100") ||
	    knob_set(NUMA_TUNING "/scan_period_max_ms", "200") ||
	    knob_set(NUMA_BALANCING, "1"))
		return "cannot control NUMA balancing";
	return NULL;
}

/* The scanner runs all along. Look for what it leaves, while that is fresh. */
int act_numa_scan(struct worker *worker)
{
	uint64_t first = 0, now = 0;

	knob_read_field("/proc/vmstat", "numa_pte_updates", &first);
	for (int i = 0; i < MAX_SCAN_NAPS && now <= first; i++) {
		usleep(2000);
		knob_read_field("/proc/vmstat", "numa_pte_updates", &now);
	}
	if (now <= first)
		return DECLINED;
	return worker->arena->has_checker ? act_sweep(worker) : 0;
}

const char *enable_age(struct arena *arena)
{
	if (!lru_gen_has(LRU_GEN_CORE))
		return "no MGLRU";
	if (cgroup_create() || cgroup_enter() || lru_gen_open(&arena->lru))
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
	return write(lru->fd, pass.text, strlen(pass.text)) < 0 ? DECLINED : 0;
}

const char *enable_idle(struct arena *arena)
{
	(void)arena;
	return access(IDLE_BITMAP, W_OK) ? "no idle page tracking" : NULL;
}

/* Marking a page idle clears its accessed bits, and asking tests them. */
int act_idle(struct worker *worker)
{
	int ret = DECLINED, fd = open(IDLE_BITMAP, O_RDWR | O_CLOEXEC);
	uint64_t stride = worker->arena->ledger->stride;

	if (fd < 0)
		return fail_errno(errno, "cannot open " IDLE_BITMAP);
	for_each_live_page(page, worker) {
		uint64_t entry, pfn, bits;
		off_t offset;

		if (pick(worker, 4) ||
		    pagemap_read(worker->zone->memory.hva + page * stride, 1,
				 &entry) ||
		    !(entry & PAGEMAP_PRESENT))
			continue;
		pfn = entry & PAGEMAP_PFN;
		bits = 1ULL << (pfn % 64);
		offset = (off_t)(pfn / 64 * sizeof(bits));
		if (pwrite(fd, &bits, sizeof(bits), offset) > 0 &&
		    pread(fd, &bits, sizeof(bits), offset) > 0)
			ret = 0;
	}
	close(fd);
	return ret;
}
