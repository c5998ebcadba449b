// SPDX-License-Identifier: GPL-2.0-only
/* hugetlb beside a second process, which shares its page table or its pages. */
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <unistd.h>

#include "runner/harness/record.h"
#include "runner/host/child.h"
#include "runner/host/pagemap.h"
#include "runner/host/uffd.h"
#include "runner/selftests/backings/backings.h"

static int protect(struct rig *rig)
{
	return memory_protect_all(&rig->ram, PROT_READ);
}

static int upgrade(struct rig *rig)
{
	return memory_protect_all(&rig->ram, PROT_RW | PROT_EXEC);
}

/* This and the next take a page that the guest does not use. */
static int discard(struct rig *rig)
{
	return memory_discard(&rig->ram, ram_used(rig), rig->ram.granule);
}

static int punch(struct rig *rig)
{
	if (fallocate(rig->ram.fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
		      (off_t)ram_used(rig), (off_t)rig->ram.granule))
		return fail_errno(errno, "cannot punch a hole in guest memory");
	return 0;
}

static int register_uffd(struct rig *rig)
{
	int uffd = uffd_open_for(&rig->ram, 0);

	if (uffd < 0)
		return uffd;
	close(uffd);
	return 0;
}

/* Each of these unmaps all that a shared page table holds. */
static const struct change {
	const char *name;
	int (*make)(struct rig *rig);
} changes[] = {
	{ "protect", protect },	       { "upgrade", upgrade },
	{ "discard", discard },	       { "punch", punch },
	{ "register", register_uffd },
};

static int count_unmapped(const struct rig *rig, uint64_t *nr_unmapped)
{
	*nr_unmapped = 0;
	for (uint64_t at = 0; at < ram_used(rig); at += rig->ram.granule) {
		uint64_t entry;
		int err = pagemap_read(rig->ram.hva + at, 1, &entry);

		if (err)
			return err;
		*nr_unmapped += !(entry & PAGEMAP_PRESENT);
	}
	return 0;
}

/* The guest must fault on each page that the host has unmapped. */
static int change_and_read(struct rig *rig, const struct change *change)
{
	uint64_t nr_unmapped;
	struct phase phase;
	double faults;
	int err;

	err = change->make(rig);
	if (err)
		return err;
	err = count_unmapped(rig, &nr_unmapped);
	if (err)
		return err;

	phase_begin(rig, &phase, change->name);
	err = rig_sweep(rig, SWEEP_READ);
	if (err)
		return err;
	phase_end(&phase);

	record_begin_sample(change->name, 0);
	rig_record_counts(rig, &phase);
	record_u64("unmapped_pages", nr_unmapped);
	record_end();

	faults = counts_get(&phase.counts, "stage2_faults");
	if (isnan(faults))
		record_skip("unmapped_is_dropped", "cannot count faults");
	else
		record_check("unmapped_is_dropped",
			     faults >= (double)nr_unmapped,
			     "%s: the guest kept pages of an unshared table",
			     change->name);
	return 0;
}

/* fork() protects the guest's code and stacks too. */
static int start_child(struct rig *rig, pid_t *child)
{
	int err = child_start(child);

	if (err)
		return err;
	return vm_warm_up(rig->vm);
}

/* The child takes the parent's table at its first fault. */
static int share_table(struct rig *rig, pid_t *child)
{
	uint64_t word;
	int err = start_child(rig, child);

	if (err)
		return err;
	return ram_read_in_child(rig, *child, 0, &word);
}

static int try_change(struct rig *rig, const struct change *change, bool share)
{
	pid_t child = 0;
	int err;

	if (change->make == register_uffd &&
	    !uffd_supported(UFFD_FEATURE_WP_HUGETLBFS_SHMEM)) {
		record_skip(change->name, "no uffd-wp");
		return 0;
	}

	err = ram_renew(rig);
	if (!err && share)
		err = share_table(rig, &child);
	if (!err)
		err = change_and_read(rig, change);
	child_stop(&child);
	return err;
}

static int try_changes(struct rig *rig, bool share)
{
	if (rig->ram.granule != host_huge_page_size()) {
		record_skip("table", "no table of such pages is ever shared");
		return 0;
	}

	for (size_t i = 0; i < ARRAY_SIZE(changes); i++) {
		int err = try_change(rig, &changes[i], share);

		if (err)
			return err;
	}
	return 0;
}

int backings_own_table(struct rig *rig)
{
	return try_changes(rig, false);
}

int backings_shared_table(struct rig *rig)
{
	return try_changes(rig, true);
}

static int write_beside_child(struct rig *rig, pid_t child, bool reprotect)
{
	uint64_t expected = page_stamp(0, rig->generation), seen;
	int err;

	err = rig_sample_sweep(rig, "after_fork", SWEEP_READ);
	if (err)
		return err;

	/* This must not give write access to pages that the child has too. */
	if (reprotect) {
		err = memory_protect_all(&rig->ram, PROT_READ);
		if (!err)
			err = memory_protect_all(&rig->ram, PROT_RW);
		if (err)
			return err;
	}

	err = rig_sweep(rig, SWEEP_READ | SWEEP_WRITE);
	if (err)
		return err;
	err = ram_read_in_child(rig, child, 0, &seen);
	if (err)
		return err;
	record_check("child_keeps_its_copy", seen == expected,
		     "a guest write reached the child");
	return rig_sweep(rig, SWEEP_READ);
}

static int try_fork(struct rig *rig, bool reprotect)
{
	pid_t child = 0;
	int err = ram_renew(rig);

	if (!err)
		err = start_child(rig, &child);
	if (!err)
		err = write_beside_child(rig, child, reprotect);
	child_stop(&child);
	rig->repeat++;
	return err;
}

int backings_fork(struct rig *rig)
{
	int err = try_fork(rig, false);

	if (err)
		return err;
	return try_fork(rig, true);
}
