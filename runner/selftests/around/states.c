// SPDX-License-Identifier: GPL-2.0-only
/* The states that a neighbour can be in, and how to tell that it has left one. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "runner/harness/bitmap.h"
#include "runner/host/child.h"
#include "runner/host/idle.h"
#include "runner/host/ksm.h"
#include "runner/host/numa.h"
#include "runner/host/page_flags.h"
#include "runner/host/pagemap.h"
#include "runner/host/pin.h"
#include "runner/host/swap.h"
#include "runner/host/written.h"
#include "runner/selftests/around/around.h"

#define SCAN_PERIOD_MS 10
#define SCAN_TIMEOUT_NS (120 * NSEC_PER_SEC)

#ifndef SYS_memfd_secret
#define SYS_memfd_secret 447
#endif

static int advise(struct trial *trial, int advice)
{
	if (madvise(trial->subjects, trial->subjects_size, advice))
		return fail_errno(errno, "madvise(%d) failed", advice);
	return 0;
}

static int protect(char *hva, uint64_t size, int prot)
{
	if (mprotect(hva, size, prot))
		return fail_errno(errno, "cannot protect guest memory");
	return 0;
}

static void write_subjects(struct trial *trial, uint64_t value)
{
	for (int i = 0; i < NR_SUBJECTS; i++)
		*trial_word(trial, FIRST_SUBJECT + i) = value;
}

static int find_entries(struct trial *trial, uint64_t flags, uint64_t *found)
{
	uint64_t entries[NR_SUBJECTS];
	int err = pagemap_read(trial->subjects, NR_SUBJECTS, entries);

	for (int i = 0; !err && i < NR_SUBJECTS; i++) {
		if (entries[i] & flags)
			bitmap_set(found, i);
	}
	return err;
}

static int read_pfns(struct trial *trial, uint64_t *pfns)
{
	int err = pagemap_read(trial->subjects, NR_SUBJECTS, pfns);

	for (int i = 0; !err && i < NR_SUBJECTS; i++) {
		pfns[i] &= PAGEMAP_PFN;
		if (!pfns[i])
			return fail(EPERM, "cannot see the frame of a page");
	}
	return err;
}

/* Resident */

static int discard(struct trial *trial)
{
	return advise(trial, MADV_DONTNEED);
}

static int find_present(struct trial *trial, uint64_t *changed)
{
	return find_entries(trial, PAGEMAP_PRESENT, changed);
}

static const char *lacks_swap(const struct trial *trial)
{
	return swap_free_bytes() < trial->subjects_size ? "no swap" : NULL;
}

static int page_out(struct trial *trial)
{
	int err = memory_drain_lru_batches();

	if (err)
		return err;
	return advise(trial, MADV_PAGEOUT);
}

/* Accessed */

static const char *lacks_idle(const struct trial *trial)
{
	(void)trial;
	return idle_usable() ? NULL : "no idle page tracking";
}

static int mark_idle(struct trial *trial)
{
	int fd, err = memory_drain_lru_batches();

	if (!err)
		err = read_pfns(trial, trial->pfns);
	if (err)
		return err;
	fd = idle_open();
	if (fd < 0)
		return fd;
	for (int i = 0; !err && i < NR_SUBJECTS; i++)
		err = idle_mark(fd, trial->pfns[i]);
	close(fd);
	return err;
}

/* This sees the folio's mark, the host's accessed bit and the second stage's. */
static int find_accessed(struct trial *trial, uint64_t *changed)
{
	int err = 0, fd = idle_open();

	if (fd < 0)
		return fd;
	for (int i = 0; !err && i < NR_SUBJECTS; i++) {
		bool idle;

		err = idle_test(fd, trial->pfns[i], &idle);
		if (!idle)
			bitmap_set(changed, i);
	}
	close(fd);
	return err;
}

/* Dirty */

/* The host's entries stay writable, and only their dirty bits go. */
static int free_lazily(struct trial *trial)
{
	int err = memory_drain_lru_batches();

	if (err)
		return err;
	return advise(trial, MADV_FREE);
}

static int find_survivors(struct trial *trial, uint64_t *changed)
{
	int err = page_out(trial);

	if (err)
		return err;
	return find_entries(trial, PAGEMAP_PRESENT | PAGEMAP_SWAPPED, changed);
}

static const char *lacks_dir(const struct trial *trial)
{
	return trial->dir ? NULL : "no --dir for files";
}

static int map_clean_file(struct trial *trial)
{
	struct memory_kind kind = { STORE_FILE, PAGES_SMALL, .shared = true };
	int err = memory_map_at(&trial->file, kind, trial->dir, trial->window,
				trial->window_size);

	if (err)
		return err;
	write_subjects(trial, 1);
	if (fsync(trial->file.fd))
		return fail_errno(errno, "cannot write guest memory back");
	return read_pfns(trial, trial->pfns);
}

static int find_dirty_in_file(struct trial *trial, uint64_t *changed)
{
	/* Unmapping moves the entries' dirty bits to the folios. */
	int err = discard(trial);

	for (int i = 0; !err && i < NR_SUBJECTS; i++) {
		uint64_t flags;

		err = page_flags_read(trial->pfns[i], &flags);
		if (flags & PAGE_FLAG(DIRTY))
			bitmap_set(changed, i);
	}
	if (err)
		return err;

	/* From here on, the subjects read as what has reached the disk. */
	if (fsync(trial->file.fd))
		return fail_errno(errno, "cannot write guest memory back");
	posix_fadvise(trial->file.fd, 0, 0, POSIX_FADV_DONTNEED);
	return 0;
}

static const char *lacks_soft_dirty(const struct trial *trial)
{
	(void)trial;
	return soft_dirty_supported() ? NULL : "no soft-dirty bits";
}

static int clear_soft_dirty(struct trial *trial)
{
	(void)trial;
	return soft_dirty_clear();
}

static int find_soft_dirty(struct trial *trial, uint64_t *changed)
{
	return soft_dirty_read(trial->subjects, trial->subjects_size, changed);
}

static int start_logging(struct trial *trial)
{
	return vm_set_dirty_logging(trial->rig->vm, trial->rig->slot, true);
}

static int find_logged(struct trial *trial, uint64_t *changed)
{
	struct rig *rig = trial->rig;
	uint64_t log[bitmap_bytes(rig->ram.nr_pages) / sizeof(uint64_t)];
	int err = vm_get_dirty_log(rig->vm, rig->slot, log);

	for (int i = 0; !err && i < NR_SUBJECTS; i++) {
		if (bitmap_test(log, FIRST_SUBJECT + i))
			bitmap_set(changed, i);
	}
	return err;
}

/* Shared */

static int find_copied(struct trial *trial, uint64_t *changed)
{
	uint64_t pfns[NR_SUBJECTS];
	int err = read_pfns(trial, pfns);

	for (int i = 0; !err && i < NR_SUBJECTS; i++) {
		if (pfns[i] != trial->pfns[i])
			bitmap_set(changed, i);
	}
	return err;
}

static int share_with_child(struct trial *trial)
{
	int err = child_start(&trial->child);

	if (err)
		return err;
	return read_pfns(trial, trial->pfns);
}

static const char *lacks_ksm(const struct trial *trial)
{
	(void)trial;
	return ksm_usable() ? NULL : "no KSM";
}

static int offer_twins(struct trial *trial)
{
	write_subjects(trial, 1);
	return ksm_offer(trial->window, trial->window_size);
}

static int merge(struct trial *trial)
{
	int err = ksm_merge();

	if (!err)
		err = read_pfns(trial, trial->pfns);
	for (int i = 1; !err && i < NR_SUBJECTS; i++) {
		if (trial->pfns[i] != trial->pfns[0])
			return fail(EAGAIN, "KSM has left a page unmerged");
	}
	return err;
}

static int fault_in_for_read(struct trial *trial)
{
	int err = advise(trial, MADV_POPULATE_READ);

	if (err)
		return err;
	return read_pfns(trial, trial->pfns);
}

static int map_private_file(struct trial *trial)
{
	struct memory_kind kind = { STORE_MEMFD, PAGES_SMALL, .shared = false };

	return memory_map_at(&trial->file, kind, NULL, trial->window,
			     trial->window_size);
}

/* userfaultfd */

static const char *lacks_uffd_wp(const struct trial *trial)
{
	(void)trial;
	return uffd_supported(SCAN_UFFD_FEATURES) ? NULL : "no uffd-wp";
}

static int register_window(struct trial *trial, uint64_t features)
{
	trial->uffd = uffd_open(features);
	if (trial->uffd < 0)
		return trial->uffd;
	return uffd_register(trial->uffd, trial->window, trial->window_size);
}

static int register_blocking(struct trial *trial)
{
	return register_window(trial, 0);
}

static int register_async(struct trial *trial)
{
	return register_window(trial, SCAN_UFFD_FEATURES);
}

static int write_protect(struct trial *trial)
{
	return uffd_protect(trial->uffd, trial->subjects, trial->subjects_size);
}

static int release(struct trial *trial, char *hva)
{
	return uffd_unprotect(trial->uffd, hva, host_page_size());
}

static int find_written(struct trial *trial, uint64_t *changed)
{
	int ret = scan_written(trial->subjects, trial->subjects_size, false,
			       changed);

	return ret < 0 ? ret : 0;
}

static int register_missing(struct trial *trial)
{
	trial->uffd = uffd_open_missing(trial->window, trial->window_size);
	if (trial->uffd < 0)
		return fail_errno(-trial->uffd, "cannot use userfaultfd");
	return 0;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the type of resolve() */
static int supply(struct trial *trial, char *hva)
{
	struct uffdio_zeropage fill = {
		.range = { (uintptr_t)hva, host_page_size() },
	};

	if (ioctl(trial->uffd, UFFDIO_ZEROPAGE, &fill))
		return fail_errno(errno, "UFFDIO_ZEROPAGE failed");
	return 0;
}

/* NUMA hints */

static const char *lacks_balancing(const struct trial *trial)
{
	(void)trial;
	if (!numa_can_set_pace())
		return "no NUMA balancing";
	return pin_usable() ? NULL : "no CONFIG_GUP_TEST";
}

/* The scanner passes over pinned pages, and so makes no hint of the trigger. */
static int invite_scanner(struct trial *trial)
{
	static const struct numa_pace pace = { SCAN_PERIOD_MS, SCAN_PERIOD_MS,
					       SCAN_PERIOD_MS };
	int err = numa_invite_scanner(trial->window, trial->window_size);

	if (err)
		return fail_errno(-err, "cannot set a memory policy");
	trial->pin = pin_open(trial->window, trial->subjects - trial->window);
	if (trial->pin < 0)
		return trial->pin;
	return numa_set_pace(&pace);
}

/* The scanner runs in this thread, once it has used enough CPU time. */
static int scan_for_hints(struct trial *trial)
{
	uint64_t deadline = now_ns() + SCAN_TIMEOUT_NS;
	struct counts start, counts;
	int err;

	counters_read(trial->rig->counters, &start);
	err = numa_start_balancing();
	if (err)
		return err;
	do {
		if (now_ns() > deadline)
			return fail(ETIMEDOUT, "NUMA balancing does not scan");
		counts = start;
		counts_since(&counts);
	} while (!(counts_get(&counts, "inval_numa") > 0));
	return numa_stop_balancing();
}

static long count_own_faults(void)
{
	struct rusage usage = {};

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_minflt;
}

/* A hint that is still there makes the host's own access fault. */
static int find_hints_used(struct trial *trial, uint64_t *changed)
{
	for (int i = 0; i < NR_SUBJECTS; i++) {
		long before = count_own_faults();

		(void)*trial_word(trial, FIRST_SUBJECT + i);
		if (count_own_faults() == before)
			bitmap_set(changed, i);
	}
	return 0;
}

/* Forbidden */

static int forbid_writes(struct trial *trial)
{
	return protect(trial->subjects, trial->subjects_size, PROT_READ);
}

static int forbid_access(struct trial *trial)
{
	return protect(trial->subjects, trial->subjects_size, PROT_NONE);
}

static int allow(struct trial *trial, char *hva)
{
	(void)trial;
	return protect(hva, host_page_size(), PROT_RW);
}

static const char *lacks_pkeys(const struct trial *trial)
{
	int pkey = pkey_alloc(0, PKEY_DISABLE_ACCESS);

	(void)trial;
	if (pkey < 0)
		return "no protection keys";
	pkey_free(pkey);
	return NULL;
}

/* Only this thread may use the new key, and not the vCPU's, which is older. */
static int lock_with_key(struct trial *trial)
{
	trial->pkey = pkey_alloc(0, 0);
	if (trial->pkey < 0 ||
	    pkey_mprotect(trial->subjects, trial->subjects_size, PROT_RW,
			  trial->pkey))
		return fail_errno(errno, "cannot set a protection key");
	return 0;
}

static int unlock(struct trial *trial, char *hva)
{
	(void)trial;
	if (pkey_mprotect(hva, host_page_size(), PROT_RW, 0))
		return fail_errno(errno, "cannot remove a protection key");
	return 0;
}

static const char *lacks_secretmem(const struct trial *trial)
{
	int fd = (int)syscall(SYS_memfd_secret, 0);

	(void)trial;
	if (fd < 0)
		return "no secretmem";
	close(fd);
	return NULL;
}

static int map_secret(struct trial *trial)
{
	int err = 0, fd = (int)syscall(SYS_memfd_secret, 0);

	if (fd < 0)
		return fail_errno(errno, "cannot create secret memory");
	if (ftruncate(fd, (off_t)trial->subjects_size) ||
	    mmap(trial->subjects, trial->subjects_size, PROT_RW,
		 MAP_SHARED | MAP_FIXED, fd, 0) == MAP_FAILED)
		err = fail_errno(errno, "cannot map secret memory");
	else
		write_subjects(trial, 1);
	close(fd);
	return err;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the type of resolve() */
static int replace(struct trial *trial, char *hva)
{
	const struct memory *ram = &trial->rig->ram;

	return memory_remap(ram, hva - ram->hva, host_page_size());
}

static int make_slot_read_only(struct trial *trial)
{
	struct rig *rig = trial->rig;
	int err = vm_delete_slot(rig->vm, rig->slot);

	if (err)
		return err;
	rig->slot = vm_add_slot(rig->vm, GUEST_RAM, rig->ram.hva, rig->ram.size,
				KVM_MEM_READONLY);
	return rig->slot < 0 ? rig->slot : 0;
}

static int emulate_store(struct trial *trial, char *hva)
{
	const struct kvm_run *run = trial->rig->vm->vcpus[0].run;

	if (run->exit_reason != KVM_EXIT_MMIO || !run->mmio.is_write)
		return fail(EIO, "a read-only slot stops more than a store");
	memcpy(hva, run->mmio.data, run->mmio.len);
	return 0;
}

/* clang-format off */
const struct state states[] = {
	{ "discarded", GAIN_NOTHING, .by_load = true, .raced = true,
	  .change = discard, .observe = find_present },
	{ "swapped", GAIN_NOTHING, .by_load = true, .lacks = lacks_swap,
	  .change = page_out, .observe = find_present },
	{ "idle", GAIN_WRITE, .lacks = lacks_idle,
	  .change = mark_idle, .observe = find_accessed },
	{ "lazily_freed", GAIN_READ,
	  .change = free_lazily, .observe = find_survivors },
	{ "clean_file", GAIN_READ, .lacks = lacks_dir,
	  .change = map_clean_file, .observe = find_dirty_in_file },
	{ "soft_clean", GAIN_READ, .lacks = lacks_soft_dirty,
	  .change = clear_soft_dirty, .observe = find_soft_dirty },
	{ "logged", GAIN_READ, .slot_withholds_write = true,
	  .change = start_logging, .observe = find_logged },
	{ "forked", GAIN_READ,
	  .change = share_with_child, .observe = find_copied },
	{ "merged", GAIN_READ, .raced = true, .lacks = lacks_ksm,
	  .prepare = offer_twins, .change = merge, .observe = find_copied },
	{ "private_file", GAIN_READ, .prepare = map_private_file,
	  .change = fault_in_for_read, .observe = find_copied },
	{ "zero_page", GAIN_NOTHING, .prepare = discard,
	  .change = fault_in_for_read, .observe = find_copied },
	{ "uffd_missing", GAIN_NOTHING, .by_load = true,
	  .prepare = register_missing, .change = discard, .resolve = supply },
	{ "uffd_wp", GAIN_READ, .raced = true, .lacks = lacks_uffd_wp,
	  .prepare = register_blocking, .change = write_protect,
	  .resolve = release },
	{ "uffd_wp_async", GAIN_READ, .lacks = lacks_uffd_wp,
	  .prepare = register_async, .change = write_protect,
	  .observe = find_written },
	{ "numa_hint", GAIN_NOTHING, .by_load = true, .raced = true,
	  .lacks = lacks_balancing, .prepare = invite_scanner,
	  .change = scan_for_hints, .observe = find_hints_used },
	{ "read_only", GAIN_READ, .own_vma = true,
	  .change = forbid_writes, .resolve = allow },
	{ "no_access", GAIN_NOTHING, .own_vma = true, .by_load = true,
	  .change = forbid_access, .resolve = allow },
	{ "protection_key", GAIN_NOTHING, .own_vma = true, .by_load = true,
	  .lacks = lacks_pkeys, .change = lock_with_key, .resolve = unlock },
	{ "secret", GAIN_NOTHING, .own_vma = true, .by_load = true,
	  .lacks = lacks_secretmem, .change = map_secret, .resolve = replace },
	{ "read_only_slot", GAIN_READ,
	  .slot_withholds_write = true, .slot_is_read_only = true,
	  .change = make_slot_read_only, .resolve = emulate_store },
	{}
};
/* clang-format on */

void state_close(struct trial *trial)
{
	if (trial->uffd >= 0)
		close(trial->uffd);
	if (trial->pin >= 0)
		close(trial->pin);
	if (trial->pkey >= 0) {
		/* Or the next case's vCPU would inherit the right to use it. */
		pkey_set(trial->pkey, PKEY_DISABLE_ACCESS);
		pkey_free(trial->pkey);
	}
	child_stop(&trial->child);
	memory_free(&trial->file);
}
