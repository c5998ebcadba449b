// SPDX-License-Identifier: GPL-2.0-only
/*
 * MGLRU's two uses of the young masks, end to end: evicting the older
 * generations must leave exactly the folios that the guest touched.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runner/harness/aging_rig.h"
#include "runner/harness/compat.h"
#include "runner/harness/record.h"
#include "runner/harness/scenario.h"
#include "runner/host/cgroup.h"
#include "runner/host/knob.h"
#include "runner/host/lru_gen.h"
#include "runner/host/pagemap.h"
#include "runner/host/swap.h"
#include "runner/host/thp.h"

#define CLEAR_REFS "/proc/self/clear_refs"

enum finder {
	BY_WALK,
	BY_LOOK_AROUND
};

static const char *const finder_names[] = {
	[BY_WALK] = "walk",
	[BY_LOOK_AROUND] = "look_around",
	NULL,
};

static uint64_t finder, size, folio_size, seed;

static const struct opt option_table[] = {
	{ "by", OPT_CHOICE, &finder, "walk",
	  .help = "how MGLRU finds young pages", .choices = finder_names },
	{ "size", OPT_SIZE, &size, "4M", .help = "guest RAM", .min = MIB,
	  .max = GIB },
	{ "folio", OPT_SIZE, &folio_size, "0",
	  .help = "use folios of this size, mapped by small entries" },
	{ "seed", OPT_NUMBER, &seed, "1", .help = "of the pages to touch" },
	{}
};

static uint64_t folio_pages(void)
{
	return folio_size ? folio_size / host_page_size() : 1;
}

static bool folio_is_hot(uint64_t folio)
{
	return mix64(mix64(seed) + folio) >> 63;
}

/* Any one page of a folio must keep all of it. */
static int touch_hot_folios(struct subject *subject)
{
	const struct rig *rig = subject->rig;
	uint64_t value, nr = folio_pages();
	int err = subject_flush_tlb(subject, rig->vm);

	if (err)
		return err;
	for (uint64_t folio = 0; folio < rig->ram.nr_pages / nr; folio++) {
		uint64_t page = folio * nr + mix64(folio) % nr;

		if (folio_is_hot(folio)) {
			err = vcpu_load(&rig->vm->vcpus[0],
					GUEST_RAM + page * host_page_size(),
					&value);
			if (err)
				return err;
		}
	}
	return 0;
}

static int check_survivors(const struct subject *subject)
{
	const struct memory *ram = &subject->rig->ram;
	uint64_t *entries = calloc(ram->nr_pages, sizeof(*entries));
	uint64_t nr_lost = 0, nr_kept = 0;
	int err;

	if (!entries)
		return fail_errno(ENOMEM, "cannot read the page map");
	err = pagemap_read(ram->hva, ram->nr_pages, entries);
	for (uint64_t page = 0; !err && page < ram->nr_pages; page++) {
		bool present = entries[page] & PAGEMAP_PRESENT;

		if (folio_is_hot(page / folio_pages()))
			nr_lost += !present;
		else
			nr_kept += present;
	}
	free(entries);
	if (err)
		return err;
	record_check("touched_pages_stay", !nr_lost, "%" PRIu64 " left",
		     nr_lost);
	record_check("untouched_pages_leave", !nr_kept, "%" PRIu64 " stayed",
		     nr_kept);
	return 0;
}

/* Turn PMD-sized pages off, so that MADV_HUGEPAGE gives folios of this size. */
static int fill_with_folios(struct subject *subject)
{
	const struct memory *ram = &subject->rig->ram;
	uint64_t before, after;
	int err;

	err = thp_set_folio_policy(host_huge_page_size(), "never");
	if (err)
		return err;
	err = thp_set_folio_policy(folio_size, "madvise");
	if (err)
		return err;
	if (madvise(ram->hva, ram->size, MADV_HUGEPAGE))
		return fail_errno(errno, "cannot ask for large folios");

	err = thp_read_folio_stat(folio_size, "nr_anon", &before);
	if (err)
		return err;
	err = subject_fill(subject);
	if (err)
		return err;
	err = thp_read_folio_stat(folio_size, "nr_anon", &after);
	if (err)
		return err;
	if (after < before + ram->size / folio_size)
		return fail(ENOMEM, "not all of RAM got large folios");
	return 0;
}

/* Every page is promoted by the second pass, and the hot ones by the third. */
static int age_by_walk(struct subject *subject, const struct lru_gen *lru)
{
	int err = subject_attach_vm(subject, 1);

	if (err)
		return err;
	for (int i = 0; i < 2; i++) {
		err = subject_flush_tlb(subject, subject->rig->vm);
		if (err)
			return err;
		err = rig_sweep(subject->rig, SWEEP_READ);
		if (err)
			return err;
		err = lru_gen_pass(lru);
		if (err)
			return err;
	}
	err = touch_hot_folios(subject);
	if (err)
		return err;
	return lru_gen_pass(lru);
}

/*
 * With the walk off, a pass only opens a generation, and it is eviction that
 * finds the young pages. It spares those that have been referenced before, so
 * first make every page old but referenced.
 */
static int age_by_look_around(struct subject *subject,
			      const struct lru_gen *lru)
{
	const struct memory *ram = &subject->rig->ram;
	int err = lru_gen_stop_walking();

	if (err)
		return err;
	err = knob_write(CLEAR_REFS, "1");
	if (err)
		return fail_errno(-err, "cannot write to " CLEAR_REFS);
	/* Once for each folio: 6.12 protects one that has many references. */
	for (uint64_t page = 0; page < ram->nr_pages; page += folio_pages()) {
		if (madvise(ram->hva + page * host_page_size(),
			    host_page_size(), MADV_POPULATE_READ))
			return fail_errno(errno, "cannot reference guest RAM");
	}

	err = subject_attach_vm(subject, 1);
	if (err)
		return err;
	err = touch_hot_folios(subject);
	if (err)
		return err;
	err = lru_gen_pass(lru);
	if (err)
		return err;
	return lru_gen_pass(lru);
}

static int run_test(struct subject *subject, const struct lru_gen *lru)
{
	int err;

	if (folio_size)
		err = fill_with_folios(subject);
	else
		err = subject_fill(subject);
	if (err)
		return err;
	if (finder == BY_WALK)
		err = age_by_walk(subject, lru);
	else
		err = age_by_look_around(subject, lru);
	if (err)
		return err;
	err = lru_gen_evict_old(lru);
	if (err)
		return err;
	err = check_survivors(subject);
	if (err)
		return err;
	return subject_finish(subject);
}

static int run_promote(void)
{
	struct subject subject = {};
	struct lru_gen lru = {};
	int err;

	if (folio_size &&
	    (folio_size <= host_page_size() ||
	     folio_size >= host_huge_page_size() ||
	     (folio_size & (folio_size - 1)) || size % folio_size))
		return misuse(
			"--folio must be a power of two between a page and a huge page, and divide --size");
	if (!lru_gen_has(LRU_GEN_CORE)) {
		record_skip("aging_promote",
			    "MGLRU is off: see " LRU_GEN_ENABLED);
		return 0;
	}
	if (finder == BY_WALK && !lru_gen_has(LRU_GEN_WALK)) {
		record_skip("aging_promote", LRU_GEN_NO_WALK);
		return 0;
	}

	record_begin_case("aging_promote");
	record_text("by", finder_names[finder]);
	record_u64("size", size);
	record_u64("folio", folio_size);
	record_u64("seed", seed);
	record_end();

	err = swap_check_available(size);
	if (err)
		return err;
	err = cgroup_create_and_enter();
	if (err)
		return err;
	err = lru_gen_open(&lru);
	if (err)
		return err;
	err = subject_create(&subject, BACKING_ANON, size);
	if (!err)
		err = run_test(&subject, &lru);
	subject_destroy(&subject);
	lru_gen_close(&lru);
	return err;
}

HOST_WIDE_SCENARIO(aging_promote,
		   "check that MGLRU keeps exactly the pages a guest touched",
		   option_table, run_promote, HOST_THP | HOST_MGLRU);
