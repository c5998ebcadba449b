// SPDX-License-Identifier: GPL-2.0-only
/* Cases about the accessed bit. */
#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runner/harness/record.h"
#include "runner/host/cgroup.h"
#include "runner/host/idle.h"
#include "runner/host/lru_gen.h"
#include "runner/host/memory.h"
#include "runner/host/pagemap.h"
#include "runner/host/swap.h"
#include "runner/selftests/regress/regress.h"

#define FOLIO_PAGES ((uint64_t)MEMORY_MTHP_PAGES)

static int read_entry(const struct rig *rig, uint64_t page, uint64_t *entry)
{
	return pagemap_read(rig->ram.hva + page * host_page_size(), 1, entry);
}

static int count_allocated(uint64_t *nr_folios)
{
	return thp_read_folio_stat(FOLIO_PAGES * host_page_size(),
				   "anon_fault_alloc", nr_folios);
}

/* RAM is smaller than a PMD, so asking for huge pages gives it mTHP folios. */
static int populate_with_folios(struct rig *rig)
{
	const struct memory_kind mthp = { .pages = PAGES_MTHP };
	const char *lack = memory_enable(mthp, NULL, 0);
	uint64_t before, after;
	int err;

	if (lack)
		return fail(ENOTSUP, "%s", lack);
	err = count_allocated(&before);
	if (err)
		return err;
	if (madvise(rig->ram.hva, rig->ram.size, MADV_HUGEPAGE))
		return fail_errno(errno, "cannot ask for large folios");

	err = swap_check_available(rig->ram.size);
	if (err)
		return err;
	err = cgroup_create_and_enter();
	if (err)
		return err;
	err = rig_populate(rig);
	if (err)
		return err;
	err = count_allocated(&after);
	if (err)
		return err;
	if ((after - before) * FOLIO_PAGES < rig->ram.nr_pages)
		return fail(ENOMEM, "RAM did not get large folios");
	return 0;
}

/* Count the folios first, first + step and so on that are in swap. */
static int count_swapped(const struct rig *rig, uint64_t first, uint64_t step,
			 uint64_t *count)
{
	uint64_t entry;

	*count = 0;
	for (uint64_t i = first; i * FOLIO_PAGES < rig->ram.nr_pages;
	     i += step) {
		int err = read_entry(rig, i * FOLIO_PAGES, &entry);

		if (err)
			return err;
		*count += !!(entry & PAGEMAP_SWAPPED);
	}
	return 0;
}

/* Reclaim asks KVM about a whole folio in one call. */
int regress_folio_reclaim(struct rig *rig, const char *name)
{
	uint64_t nr_swapped;
	int err = populate_with_folios(rig);

	if (err)
		return err;
	err = cgroup_set("memory.reclaim", rig->ram.size / 2);
	if (err)
		return err;
	err = count_swapped(rig, 0, 1, &nr_swapped);
	if (err)
		return err;
	record_check(name, nr_swapped, "reclaim never reached guest RAM");
	return rig_sweep(rig, SWEEP_READ | SWEEP_BODY);
}

/* The guest uses every other folio, and only its last page. */
static int evict_unused_folios(struct rig *rig)
{
	struct guest_cmd touch = {
		.work = WORK_SWEEP,
		.flags = SWEEP_READ,
		.gpa = GUEST_RAM + (FOLIO_PAGES - 1) * host_page_size(),
		.id = FOLIO_PAGES - 1,
		.nr_pages = rig->ram.nr_pages - (FOLIO_PAGES - 1),
		.step = 2 * FOLIO_PAGES,
		.expect = rig->generation,
	};
	struct lru_gen lru = {};
	int err = lru_gen_open(&lru);

	/* The first passes use up what populating left young. */
	for (int pass = 0; !err && pass < 4; pass++) {
		err = vm_run(rig->vm, &touch, NULL);
		if (!err)
			err = lru_gen_pass(&lru);
	}
	if (!err)
		err = lru_gen_evict_old(&lru);
	lru_gen_close(&lru);
	return err;
}

int regress_folio_aging(struct rig *rig, const char *name)
{
	uint64_t nr_cold = rig->ram.nr_pages / FOLIO_PAGES / 2, hot, cold;
	int err;

	if (!lru_gen_has(LRU_GEN_CORE | LRU_GEN_WALK)) {
		record_skip(name, "MGLRU does not walk page tables here");
		return 0;
	}
	err = populate_with_folios(rig);
	if (err)
		return err;
	err = evict_unused_folios(rig);
	if (err)
		return err;
	err = count_swapped(rig, 0, 2, &hot);
	if (err)
		return err;
	err = count_swapped(rig, 1, 2, &cold);
	if (err)
		return err;
	record_check(name, !hot && cold == nr_cold,
		     "%" PRIu64 " used and %" PRIu64 " of %" PRIu64
		     " unused folios were evicted",
		     hot, cold, nr_cold);
	return rig_sweep(rig, SWEEP_READ | SWEEP_BODY);
}

/* Count the pages of RAM that are idle. With @mark, mark each one first. */
static int count_idle(const struct rig *rig, bool mark, uint64_t *count)
{
	int err = 0, fd = idle_open();

	*count = 0;
	if (fd < 0)
		return fd;
	for (uint64_t i = 0; i < rig->ram.nr_pages; i++) {
		uint64_t entry;
		bool idle;

		err = read_entry(rig, i, &entry);
		if (!err && mark)
			err = idle_mark(fd, entry & PAGEMAP_PFN);
		if (!err)
			err = idle_test(fd, entry & PAGEMAP_PFN, &idle);
		if (err)
			break;
		if (idle)
			(*count)++;
	}
	close(fd);
	return err;
}

/* A write through an aged leaf must complete, and make the page young. */
int regress_young_again(struct rig *rig, const char *name)
{
	uint64_t before, after;
	struct phase phase;
	int err;

	err = rig_populate(rig);
	if (err)
		return err;
	err = memory_drain_lru_batches();
	if (err)
		return err;
	err = count_idle(rig, true, &before);
	if (err)
		return err;
	phase_begin(rig, &phase, "write_after_aging");
	err = regress_sweep(rig, name, SWEEP_WRITE);
	if (err)
		return err;
	phase_end(&phase);
	record_begin_sample(phase.name, 0);
	rig_record_counts(rig, &phase);
	record_end();

	err = count_idle(rig, false, &after);
	if (err)
		return err;
	record_check(name, before > rig->ram.nr_pages / 2 && !after,
		     "%" PRIu64
		     " pages were idle before the writes and %" PRIu64 " after",
		     before, after);
	return 0;
}

int regress_logged_young_again(struct rig *rig, const char *name)
{
	int err;

	err = vm_set_dirty_logging(rig->vm, rig->slot, true);
	if (err)
		return err;
	return regress_young_again(rig, name);
}
