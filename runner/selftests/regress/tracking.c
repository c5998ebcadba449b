// SPDX-License-Identifier: GPL-2.0-only
/* The host's trackers of writes, racing with other changes to its entries. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "runner/harness/bitmap.h"
#include "runner/harness/record.h"
#include "runner/host/numa.h"
#include "runner/host/pagemap.h"
#include "runner/host/written.h"
#include "runner/selftests/regress/regress.h"

#define REWRITE_ROUNDS 1000
#define RELEASES_PER_ROUND 16

#define MOVED_PAGES 256
#define MOVES_TO_CATCH 4
#define MAX_MOVES 2000

#define MINOR_FEATURES                                    \
	(UFFD_FEATURE_SIGBUS | UFFD_FEATURE_MINOR_SHMEM | \
	 UFFD_FEATURE_WP_ASYNC | UFFD_FEATURE_WP_HUGETLBFS_SHMEM)

static int register_minor(int uffd, const struct memory *ram)
{
	struct uffdio_register request = {
		.range = { (uintptr_t)ram->hva, ram->size },
		.mode = UFFDIO_REGISTER_MODE_WP | UFFDIO_REGISTER_MODE_MINOR,
	};

	if (ioctl(uffd, UFFDIO_REGISTER, &request))
		return fail_errno(errno, "cannot register for minor faults");
	return 0;
}

/* The guest's write faults in the host just as the entry is being released. */
static int rewrite_under_guest(struct rig *rig, int uffd)
{
	const struct guest_cmd cmd = { .work = WORK_SWEEP,
				       .flags = SWEEP_WRITE | SWEEP_LOOP,
				       .gpa = GUEST_RAM,
				       .nr_pages = 1 };
	uint64_t size = host_page_size();
	int err = 0;

	vm_start(rig->vm, &cmd);
	for (int i = 0; !err && i < REWRITE_ROUNDS && vm_is_busy(rig->vm);
	     i++) {
		err = uffd_protect(uffd, rig->ram.hva, size);
		for (int j = 0; !err && j < RELEASES_PER_ROUND; j++)
			err = uffd_unprotect(uffd, rig->ram.hva, size);
	}
	vm_stop(rig->vm);
	return err;
}

struct reader {
	const struct memory *ram;
	bool stop;
	bool failed;
};

/* Through the kernel, so that a refusal is an error and not a signal. */
static void *read_pages(void *arg)
{
	struct reader *reader = arg;
	const struct memory *ram = reader->ram;

	for (uint64_t i = 0; !__atomic_load_n(&reader->stop, __ATOMIC_RELAXED);
	     i++) {
		const char *page =
			ram->hva + i % ram->nr_pages * host_page_size();

		if (access(page + host_page_size() - 1, F_OK) &&
		    errno == EFAULT)
			reader->failed = true;
	}
	return NULL;
}

/* KVM also reads guest memory as any thread does. That race is easier to hit. */
static int rewrite_under_thread(struct reader *reader, int uffd)
{
	const struct memory *ram = reader->ram;
	pthread_t thread;
	int err = pthread_create(&thread, NULL, read_pages, reader);

	if (err)
		return fail_errno(err, "cannot create a thread");
	for (int i = 0; !err && i < REWRITE_ROUNDS; i++) {
		err = uffd_protect(uffd, ram->hva, ram->size);
		if (!err)
			err = uffd_unprotect(uffd, ram->hva, ram->size);
	}
	__atomic_store_n(&reader->stop, true, __ATOMIC_RELAXED);
	pthread_join(thread, NULL);
	return err;
}

/* Every page stays mapped throughout, so none has a minor fault to report. */
int regress_false_userfault(struct rig *rig, const char *name)
{
	struct reader reader = { .ram = &rig->ram };
	int err, uffd;

	if (!uffd_supported(MINOR_FEATURES)) {
		record_skip(name,
			    "needs minor faults and asynchronous uffd-wp");
		return 0;
	}
	uffd = uffd_open(MINOR_FEATURES);
	if (uffd < 0)
		return uffd;

	memset(rig->ram.hva, 0, rig->ram.size);
	err = register_minor(uffd, &rig->ram);
	if (!err)
		err = rewrite_under_thread(&reader, uffd);
	if (!err)
		err = rewrite_under_guest(rig, uffd);
	if (!err) {
		record_check(name, !reader.failed,
			     "a read failed on a page that is mapped");
		record_check(name, !vm_wait(rig->vm, NULL),
			     "KVM_RUN failed on a page that is mapped");
	}
	close(uffd);
	return err;
}

struct mover {
	void *pages[MOVED_PAGES];
	int node;
	int err;
	bool done;
};

static void *move_pages(void *arg)
{
	struct mover *mover = arg;

	mover->err = numa_move_pages(mover->pages, MOVED_PAGES, mover->node);
	__atomic_store_n(&mover->done, true, __ATOMIC_RELEASE);
	return NULL;
}

/* With no swap in use, only a migration entry reads as swapped. */
static bool is_moving(const void *page)
{
	uint64_t entry;

	return !pagemap_read(page, 1, &entry) && (entry & PAGEMAP_SWAPPED);
}

/* Returns 1 if a page was under migration both before and after the clearing. */
static int clear_while_moving(struct mover *mover)
{
	const void *witness = mover->pages[MOVED_PAGES / 2];
	bool moving = false;
	pthread_t thread;
	int err;

	mover->node = !mover->node;
	mover->done = false;
	err = pthread_create(&thread, NULL, move_pages, mover);
	if (err)
		return fail_errno(err, "cannot create a thread");

	while (!moving && !__atomic_load_n(&mover->done, __ATOMIC_ACQUIRE))
		moving = is_moving(witness);
	err = soft_dirty_clear();
	moving = moving && is_moving(witness);

	pthread_join(thread, NULL);
	if (mover->err)
		return fail_errno(-mover->err, "cannot move pages");
	if (err)
		return err;
	return moving;
}

static int count_unreported(struct rig *rig, uint64_t *nr_missed)
{
	uint64_t dirty[MOVED_PAGES / 64] = {};
	int err = regress_write_pages(rig, MOVED_PAGES, 1);

	if (err)
		return err;
	err = soft_dirty_read(rig->ram.hva, MOVED_PAGES * host_page_size(),
			      dirty);
	if (err)
		return err;
	for (int page = 0; page < MOVED_PAGES; page++)
		*nr_missed += !bitmap_test(dirty, page);
	return 0;
}

int regress_moving_soft_dirty(struct rig *rig, const char *name)
{
	struct mover mover = {};
	uint64_t nr_missed = 0;
	int err, nr_caught = 0;

	if (!soft_dirty_supported() || !numa_has_node(1)) {
		record_skip(name, "needs soft-dirty bits and two nodes");
		return 0;
	}
	for (int i = 0; i < MOVED_PAGES; i++)
		mover.pages[i] = rig->ram.hva + i * host_page_size();

	err = regress_write_pages(rig, MOVED_PAGES, 1);
	if (err)
		return err;
	for (int i = 0; nr_caught < MOVES_TO_CATCH; i++) {
		int caught = clear_while_moving(&mover);

		if (caught < 0)
			return caught;
		if (i == MAX_MOVES)
			return fail(EAGAIN, "no migration lasts long enough");
		nr_caught += caught;
		err = count_unreported(rig, &nr_missed);
		if (err)
			return err;
	}
	record_check(name, !nr_missed,
		     "%" PRIu64 " written pages are not soft-dirty", nr_missed);
	return 0;
}
