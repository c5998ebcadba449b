// SPDX-License-Identifier: GPL-2.0-only
/* The memory and the VM of a torture run. */
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "runner/harness/record.h"
#include "runner/harness/vm_features.h"
#include "runner/host/ksm.h"
#include "runner/measure/debugfs.h"
#include "runner/selftests/torture/torture.h"

#define DENIED_NAP_US 200
#define RUN_PAGES 4

static const struct zone_type {
	const char *name;
	struct memory_kind kind;
	bool mergeable;
} zone_types[] = {
	{ "anon", { STORE_ANON, PAGES_SMALL, false }, false },
	{ "ksm", { STORE_ANON, PAGES_SMALL, false }, true },
	{ "thp", { STORE_ANON, PAGES_THP, false }, false },
	/* Twice, since most of what can go wrong involves a huge page. */
	{ "thp2", { STORE_ANON, PAGES_THP, false }, false },
	{ "memfd", { STORE_MEMFD, PAGES_SMALL, true }, false },
	{ "memfd_thp", { STORE_MEMFD, PAGES_THP, true }, false },
	{ "memfd_private", { STORE_MEMFD, PAGES_SMALL, false }, false },
	{ "file", { STORE_FILE, PAGES_SMALL, true }, false },
	{ "file_private", { STORE_FILE, PAGES_SMALL, false }, false },
	{ "hugetlb", { STORE_ANON, PAGES_HUGETLB, false }, false },
	{ "hugetlb_shared", { STORE_MEMFD, PAGES_HUGETLB, true }, false },
};

_Static_assert(ARRAY_SIZE(zone_types) <= LEDGER_ZONES, "too many zones");

int arena_fail(struct arena *arena, const char *fmt, ...)
{
	va_list args;

	if (!atomic_exchange(&arena->failed, true)) {
		va_start(args, fmt);
		vsnprintf(arena->reason, sizeof(arena->reason), fmt, args);
		va_end(args);
	}
	arena->stopping = true;
	return -EPROTO;
}

int zone_advise(const struct zone *zone, uint64_t start, uint64_t size)
{
	if (!zone->mergeable)
		return 0;
	return ksm_offer(zone->memory.hva + start, size);
}

static int add_zone(struct arena *arena, const struct zone_type *type,
		    const char *dir, unsigned int nr_workers)
{
	unsigned int index = arena->ledger->nr_zones;
	struct zone *zone = &arena->zones[index];
	uint64_t size = arena->zone_size, gpa = ZONES_GPA + index * GIB;
	char *hva = arena->ram.hva + index * size;
	/* Two zones. Each worker may have a child's copy, and be migrating. */
	uint64_t nr_hugetlb = ZONE_HUGE_PAGES * (3 + 2 * nr_workers);
	const char *lack = vm_features_lack(arena->features, type->kind);
	int err;

	if (!lack)
		lack = memory_enable(type->kind, dir, nr_hugetlb);
	if (lack) {
		record_skip(type->name, "%s", lack);
		return 0;
	}
	*zone = (struct zone){ .name = type->name,
			       .index = index,
			       .mergeable = type->mergeable && ksm_usable(),
			       .lock = PTHREAD_MUTEX_INITIALIZER };
	err = memory_map_at(&zone->memory, type->kind, dir, hva, size);
	if (err)
		return err;
	arena->ledger->zones[index].gpa = gpa;
	arena->ledger->zones[index].write_odds = 64;
	arena->ledger->nr_zones++;
	zone->slot = vm_add_slot(arena->vm, gpa, hva, size, 0);
	if (zone->slot < 0)
		return zone->slot;
	return zone_advise(zone, 0, size);
}

int arena_add_ledger(struct arena *arena, struct vm *vm)
{
	int slot = vm_add_slot(vm, LEDGER_GPA, arena->ledger,
			       arena->ledger_memory.size, 0);

	if (slot < 0)
		return slot;
	return 0;
}

/* They come in runs, so that a fault on one can map others ahead. */
static void place_live_pages(struct ledger *ledger, uint64_t zone_size)
{
	for (uint64_t page = 0; page < ledger->nr_pages; page++) {
		uint64_t within = page % RUN_PAGES;

		ledger->offsets[page] =
			(page - within) * zone_size / ledger->nr_pages +
			within * host_page_size();
	}
}

int arena_open(struct arena *arena, const char *dir, unsigned int nr_vcpus,
	       unsigned int nr_workers)
{
	static const struct memory_kind mthp = { STORE_ANON, PAGES_MTHP,
						 false };
	uint64_t size = ZONE_HUGE_PAGES * MEMORY_HUGE_SIZE;
	uint64_t nr_pages = size / host_page_size();
	int err;

	arena->zone_size = size;
	arena->dir = dir;
	err = memory_alloc(&arena->ram, BACKING_ANON,
			   ARRAY_SIZE(zone_types) * size);
	if (err)
		return err;
	err = memory_alloc(&arena->ledger_memory, BACKING_MEMFD,
			   sizeof(struct ledger));
	if (err)
		return err;
	err = vm_create_with(&arena->vm, nr_vcpus, arena->features);
	if (err)
		return err;
	arena->has_checker = checker_covers(arena->vm);
	arena->ledger = (void *)arena->ledger_memory.hva;
	arena->ledger->nr_focus = nr_workers;
	arena->ledger->nr_players = nr_vcpus + nr_workers;
	arena->ledger->nr_pages = MIN(nr_pages, LEDGER_PAGES);
	place_live_pages(arena->ledger, size);

	/* What is left of a broken huge page then refills with large folios. */
	if (memory_enable(mthp, NULL, 0))
		record_skip("mthp", "cannot turn mTHP on");

	err = arena_add_ledger(arena, arena->vm);
	if (err)
		return err;
	for (size_t i = 0; i < ARRAY_SIZE(zone_types); i++) {
		err = add_zone(arena, &zone_types[i], dir, nr_workers);
		if (err)
			return err;
	}
	return 0;
}

void arena_close(struct arena *arena)
{
	if (arena->sync_uffd >= 0)
		close(arena->sync_uffd);
	if (arena->scan_uffd >= 0)
		close(arena->scan_uffd);
	vm_destroy(arena->vm);
	lru_gen_close(&arena->lru);
	for (unsigned int i = 0; i < LEDGER_ZONES; i++)
		memory_free(&arena->zones[i].memory);
	memory_free(&arena->ram);
	memory_free(&arena->ledger_memory);
}

/* EFAULT is right only if some access has been denied since the last entry. */
static int handle_exit(struct vcpu *vcpu, int err)
{
	static _Thread_local unsigned long ended_at_entry;
	struct arena *arena = vcpu->data;

	if (err != -EFAULT || arena->denials_begun == ended_at_entry)
		return arena_fail(arena,
				  "KVM_RUN gave error %d, exit reason %u", -err,
				  vcpu->run->exit_reason);
	usleep(DENIED_NAP_US);
	ended_at_entry = arena->denials_ended;
	return 0;
}

void arena_play(struct arena *arena, struct vcpu *vcpu, struct guest_cmd cmd)
{
	cmd.work = WORK_LEDGER;
	cmd.gpa = LEDGER_GPA;
	vcpu->handle_exit = handle_exit;
	vcpu->data = arena;
	vcpu_start(vcpu, &cmd);
}

static struct ledger_visit spectate(struct arena *arena, unsigned int nth)
{
	struct ledger *ledger = arena->ledger;
	struct ledger_visit visit = { .ledger = ledger,
				      .zone = nth / ledger->nr_pages,
				      .page = nth % ledger->nr_pages,
				      .player = LEDGER_SPECTATOR };

	visit.words = (void *)(arena->zones[visit.zone].memory.hva +
			       ledger->offsets[visit.page]);
	return visit;
}

/* With everyone stopped: read every word, then describe any error so far. */
int arena_check_words(struct arena *arena)
{
	const struct ledger *ledger = arena->ledger;
	const struct ledger_error *error = &ledger->error;

	for (unsigned int i = 0; i < ledger->nr_zones * ledger->nr_pages; i++) {
		struct ledger_visit visit = spectate(arena, i);

		for (uint32_t owner = 0; owner < ledger->nr_players; owner++)
			ledger_read(&visit, owner);
	}
	if (!error->seen)
		return 0;
	return arena_fail(
		arena,
		"wrong word in zone %s, live page %u, epoch %u: player %u read %#" PRIx64
		" where player %u wrote generation %u to %u in epoch %u to %u",
		arena->zones[error->zone].name, error->page, error->epoch,
		error->reader, error->word, error->owner, error->note.finished,
		error->note.begun, error->note.epoch_before,
		error->note.epoch_after);
}

/* A shared file holds vCPU 0's last word, and a private one its zeroes. */
int arena_check_files(struct arena *arena)
{
	const struct ledger *ledger = arena->ledger;

	for (unsigned int i = 0; i < ledger->nr_zones * ledger->nr_pages; i++) {
		struct ledger_visit visit = spectate(arena, i);
		const struct zone *zone = &arena->zones[visit.zone];
		uint64_t word = 0;
		int err;

		if (zone->memory.fd < 0)
			continue;
		err = memory_read_file(&zone->memory,
				       ledger->offsets[visit.page], &word);
		if (err)
			return err;
		if (word != (zone->memory.kind.shared ? visit.words[0] : 0))
			return arena_fail(
				arena,
				"wrong word in the file of zone %s, live page %u",
				zone->name, visit.page);
	}
	return 0;
}
