// SPDX-License-Identifier: GPL-2.0-only
/* Actions that take rights away and give them back. */
#include <errno.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runner/host/written.h"
#include "runner/selftests/torture/torture.h"

#define SYNC_UFFD_FEATURES \
	(UFFD_FEATURE_WP_HUGETLBFS_SHMEM | UFFD_FEATURE_WP_UNPOPULATED)
#define MAX_PIECES 4

static const char *open_uffd(int *uffd, uint64_t features)
{
	if (*uffd < 0 && uffd_supported(features))
		*uffd = uffd_open(features);
	if (*uffd < 0)
		return "no uffd-wp";
	return NULL;
}

const char *enable_uffd(struct arena *arena)
{
	return open_uffd(&arena->sync_uffd, SYNC_UFFD_FEATURES);
}

const char *enable_scan(struct arena *arena)
{
	return open_uffd(&arena->scan_uffd, SCAN_UFFD_FEATURES);
}

const char *enable_soft_dirty(struct arena *arena)
{
	(void)arena;
	if (!soft_dirty_supported())
		return "no soft-dirty bits";
	return NULL;
}

static int register_zone(struct worker *worker, int uffd)
{
	return uffd_register(uffd, worker->zone->memory.hva,
			     worker->zone->memory.size);
}

/* Unregistering releases what is still protected, but does not wake writers. */
static int unregister_zone(struct worker *worker, int uffd)
{
	struct uffdio_range range = { (uintptr_t)worker->zone->memory.hva,
				      worker->zone->memory.size };

	if (ioctl(uffd, UFFDIO_UNREGISTER, &range) ||
	    ioctl(uffd, UFFDIO_WAKE, &range))
		return fail_errno(errno, "cannot unregister from userfaultfd");
	return 0;
}

static int expect_frozen(struct worker *worker, const char *by)
{
	uint64_t written[ZONE_BITMAP_WORDS] = {};

	watch_writes(worker, written);
	return expect_reported(worker, written, NULL, by);
}

/* Shorten the range from either end, and return the start of what was cut. */
static uint64_t cut_piece(struct worker *worker, uint64_t *size)
{
	uint64_t granule = worker->zone->memory.granule;

	*size = granule;
	if (pick(worker, 2))
		*size += granule * pick(worker, worker->size / granule);
	worker->size -= *size;
	if (pick(worker, 2))
		return worker->start + worker->size;
	worker->start += *size;
	return worker->start - *size;
}

/* Releasing a piece must leave the rest as frozen as it was. */
static int release_pieces(struct worker *worker, int uffd)
{
	uint64_t nr_pieces = pick(worker, MAX_PIECES);
	int err;

	while (nr_pieces-- && worker->size) {
		uint64_t size, start = cut_piece(worker, &size);

		err = uffd_unprotect(uffd, worker->zone->memory.hva + start,
				     size);
		if (err)
			return err;
		err = expect_frozen(worker, "uffd-wp");
		if (err)
			return err;
	}
	if (worker->size && pick(worker, 2))
		return uffd_unprotect(uffd, range_hva(worker), worker->size);
	return 0;
}

static int freeze_and_release(struct worker *worker, int uffd)
{
	int err;

	err = uffd_protect(uffd, range_hva(worker), worker->size);
	if (err)
		return err;
	err = expect_frozen(worker, "uffd-wp");
	if (err)
		return err;
	return release_pieces(worker, uffd);
}

int act_uffd(struct worker *worker)
{
	int err, unregister_err, uffd = worker->arena->sync_uffd;

	if (worker->zone->memory.kind.store == STORE_FILE)
		return DECLINED;
	err = register_zone(worker, uffd);
	if (!err)
		err = freeze_and_release(worker, uffd);
	unregister_err = unregister_zone(worker, uffd);
	if (unregister_err)
		return unregister_err;
	return err;
}

/* Release what was never protected, and then see that protection holds. */
int act_unprotect(struct worker *worker)
{
	int err, uffd = worker->arena->sync_uffd;

	if (worker->zone->memory.kind.store == STORE_FILE)
		return DECLINED;
	err = register_zone(worker, uffd);
	for (int i = 0; !err && i < 2; i++) {
		nap(worker);
		err = uffd_unprotect(uffd, range_hva(worker), worker->size);
	}
	if (!err)
		return act_uffd(worker);
	unregister_zone(worker, uffd);
	return err;
}

int act_mprotect(struct worker *worker)
{
	static const int rights[] = { PROT_NONE, PROT_READ,
				      PROT_READ, PROT_READ | PROT_EXEC,
				      PROT_RW,	 PROT_RW | PROT_EXEC };
	const struct memory *memory = &worker->zone->memory;
	uint64_t start = worker->start, size = worker->size;
	uint64_t nr_steps = 1 + pick(worker, MAX_PIECES);
	int restore_err, err = 0;

	pthread_rwlock_rdlock(&worker->arena->rights_lock);
	worker->arena->denials_begun++;
	while (!err && nr_steps-- && worker->size) {
		int prot = rights[pick(worker, ARRAY_SIZE(rights))];
		uint64_t cut;

		err = memory_protect(memory, worker->start, worker->size, prot);
		if (!err && !(prot & PROT_WRITE))
			err = expect_frozen(worker, "mprotect()");
		if (!pick(worker, 3))
			cut_piece(worker, &cut);
	}
	restore_err = memory_protect(memory, start, size, PROT_RW);
	if (restore_err)
		err = restore_err;
	worker->arena->denials_ended++;
	pthread_rwlock_unlock(&worker->arena->rights_lock);
	return err;
}

static int scan_round(struct worker *worker)
{
	const struct memory *memory = &worker->zone->memory;
	uint64_t written[ZONE_BITMAP_WORDS] = {};
	uint64_t stale[ZONE_BITMAP_WORDS] = {};
	uint64_t reported[ZONE_BITMAP_WORDS] = {};
	int ret = scan_written(range_hva(worker), worker->size, true, stale);

	if (ret < 0)
		return ret;
	watch_writes(worker, written);
	ret = scan_written(memory->hva, memory->size, false, reported);
	if (ret < 0)
		return ret;
	return expect_reported(worker, written, reported, "PAGEMAP_SCAN");
}

int act_scan(struct worker *worker)
{
	int err, unregister_err, uffd = worker->arena->scan_uffd;

	err = register_zone(worker, uffd);
	if (!err)
		err = scan_round(worker);
	if (!err)
		err = scan_round(worker);
	unregister_err = unregister_zone(worker, uffd);
	if (unregister_err)
		return unregister_err;
	return err;
}

/* Not verified: Linux itself loses the bits when it reclaims shared pages. */
int act_soft_dirty(struct worker *worker)
{
	(void)worker;
	return soft_dirty_clear();
}

static uint64_t digest_range(const struct worker *worker)
{
	const struct ledger *ledger = worker->arena->ledger;
	uint64_t digest = 0;

	for_each_live_page(page, worker) {
		const volatile uint64_t *words = live_page_hva(worker, page);

		for (uint32_t i = 0; i < ledger->nr_players; i++)
			digest = mix64(digest ^ words[i]);
	}
	return digest;
}

/* The child checks that its copy of the range does not change. */
int act_fork(struct worker *worker)
{
	pid_t child;
	int status;

	if (worker->zone->memory.kind.shared)
		return DECLINED;
	child = fork();
	if (child < 0)
		return fail_errno(errno, "cannot fork");
	if (!child) {
		uint64_t digest = digest_range(worker);

		for (int i = 0; i < MAX_PIECES; i++)
			nap(worker);
		_exit(digest != digest_range(worker));
	}

	if (waitpid(child, &status, 0) < 0)
		return fail_errno(errno, "cannot wait for a child");
	if (status)
		return arena_fail(
			worker->arena,
			"a child's copy of zone %s changed (status %#x)",
			worker->zone->name, status);
	return 0;
}
