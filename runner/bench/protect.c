// SPDX-License-Identifier: GPL-2.0-only
/*
 * The host write-protects guest RAM that is in hugetlb pages or a huge memfd, or
 * writes back the file that it is in. What must the guest map again to read it?
 */
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "runner/harness/record.h"
#include "runner/harness/rig.h"
#include "runner/harness/scenario.h"
#include "runner/host/uffd.h"

/* Processes share hugetlb page tables in aligned stretches of this size. */
#define SHARING_SIZE GIB

enum kind {
	KIND_HUGETLB,
	KIND_SHARED_HUGETLB,
	KIND_HUGE_MEMFD,
	KIND_FILE
};

/* A file is always written back, and nothing else can be. */
enum way {
	BY_UFFD,
	BY_MPROTECT,
	BY_WRITEBACK,
	NR_WAYS
};

static const char *const kind_names[] = { "hugetlb", "hugetlb_shared",
					  "memfd_thp", "file", NULL };
static const struct memory_kind memory_kinds[] = {
	[KIND_HUGETLB] = { STORE_ANON, PAGES_HUGETLB, .shared = false },
	[KIND_SHARED_HUGETLB] = { STORE_MEMFD, PAGES_HUGETLB, .shared = true },
	[KIND_HUGE_MEMFD] = { STORE_MEMFD, PAGES_THP, .shared = true },
	[KIND_FILE] = { STORE_FILE, PAGES_SMALL, .shared = true },
};
static const char *const way_names[] = { "uffd", "mprotect", NULL };

static struct rig_options options = { .backings = 1U << BACKING_ANON };
static uint64_t kinds, ways;
static const char *dir;

static const struct opt option_table[] = {
	{ "backing", OPT_LIST, &kinds, "all", .help = "guest memory",
	  .choices = kind_names },
	RIG_SIZE_OPTIONS(&options),
	{ "by", OPT_LIST, &ways, "all",
	  .help = "what protects memory that is not a file",
	  .choices = way_names },
	{ "dir", OPT_TEXT, .text = &dir,
	  .help = "a directory on a disk, for the file" },
	{}
};

struct trial {
	struct rig *rig;
	enum kind kind;
	enum way way;
	char *hva;
	struct memory mapping; /* begins with guest RAM */
	int uffd;
};

/*
 * A large guest's mapping covers whole stretches in which page tables can be
 * shared. So that a small one's does too, it goes on beyond its RAM.
 */
static int widen_mapping(struct memory *mapping)
{
	mapping->size = ALIGN_UP(mapping->size, SHARING_SIZE);
	if (mmap(mapping->hva, mapping->size, PROT_RW,
		 MAP_SHARED | MAP_FIXED | MAP_NORESERVE, mapping->fd,
		 0) == MAP_FAILED)
		return fail_errno(errno,
				  "cannot map %" PRIu64 " MiB of hugetlb",
				  to_mib(mapping->size));
	return 0;
}

static int map_ram(struct trial *trial)
{
	struct rig *rig = trial->rig;
	int err = memory_map_at(&trial->mapping, memory_kinds[trial->kind], dir,
				trial->hva, options.size);

	if (err)
		return err;
	rig->ram = trial->mapping;
	if (trial->kind == KIND_SHARED_HUGETLB) {
		err = widen_mapping(&trial->mapping);
		if (err)
			return err;
	}
	err = rig_add_slot(rig);
	if (err)
		return err;
	/* Deleting the last slot may have unmapped the guest's own code too. */
	err = vm_warm_up(rig->vm);
	if (err)
		return err;
	err = rig_populate(rig);
	if (err)
		return err;

	if (trial->way != BY_UFFD)
		return 0;
	trial->uffd = uffd_open_for(&trial->mapping, 0);
	if (trial->uffd < 0)
		return trial->uffd;
	/* To register hugetlb pages for protection is to unmap them. */
	return rig_sweep(rig, SWEEP_WRITE);
}

static void unmap_ram(struct trial *trial)
{
	if (trial->uffd >= 0)
		close(trial->uffd);
	trial->uffd = -1;
	memory_free(&trial->mapping);
	trial->rig->ram = trial->mapping;
}

static int protect_ram(const struct trial *trial)
{
	const struct memory *ram = &trial->rig->ram;

	if (trial->way == BY_UFFD)
		return uffd_protect(trial->uffd, ram->hva, ram->size);
	if (trial->way == BY_MPROTECT)
		return memory_protect_all(&trial->mapping, PROT_READ);
	if (fdatasync(ram->fd))
		return fail_errno(errno, "cannot write guest memory back");
	return 0;
}

/* A huge page at a time, as a snapshot does. */
static int release(const struct trial *trial, uint64_t size)
{
	const struct memory *ram = &trial->rig->ram;

	for (uint64_t at = 0; at < size; at += MEMORY_HUGE_SIZE) {
		int err;

		if (trial->way == BY_UFFD)
			err = uffd_unprotect(trial->uffd, ram->hva + at,
					     MEMORY_HUGE_SIZE);
		else
			err = memory_protect(ram, at, MEMORY_HUGE_SIZE,
					     PROT_RW);
		if (err)
			return err;
	}
	return 0;
}

static int sample_sweep(const struct trial *trial, const char *name,
			uint32_t flags)
{
	struct rig *rig = trial->rig;
	uint64_t nr_huge = rig->ram.size / MEMORY_HUGE_SIZE;
	struct phase phase;
	int err;

	phase_begin(rig, &phase, name);
	err = rig_sweep(rig, flags | SWEEP_TIMED);
	if (err)
		return err;
	phase_end(&phase);

	record_begin_sample(name, rig->repeat);
	rig_record_counts(rig, &phase);
	if (trial->kind != KIND_FILE)
		record_number("faults_per_huge_page",
			      counts_get(&phase.counts, "stage2_faults") /
				      (double)nr_huge);
	rig_record_guest(rig, &phase);
	record_end();
	return 0;
}

static int sample_releases(const struct trial *trial)
{
	int err = release(trial, MEMORY_HUGE_SIZE);

	if (err)
		return err;
	err = sample_sweep(trial, "after_one_release", SWEEP_READ);
	if (err)
		return err;

	/* Start over, with every page protected and mapped. */
	err = protect_ram(trial);
	if (err)
		return err;
	err = rig_sweep(trial->rig, SWEEP_READ);
	if (err)
		return err;
	err = release(trial, trial->rig->ram.size);
	if (err)
		return err;
	return sample_sweep(trial, "after_release", SWEEP_READ);
}

static int run_repeat(struct trial *trial)
{
	struct rig *rig = trial->rig;
	struct phase phase;
	int err = map_ram(trial);

	if (err)
		return err;
	err = sample_sweep(trial, "control", SWEEP_READ);
	if (err)
		return err;

	phase_begin(rig, &phase, "protect");
	err = protect_ram(trial);
	if (err)
		return err;
	rig_sample_host(rig, &phase, 1);
	err = sample_sweep(trial, "after_protect", SWEEP_READ);
	if (err)
		return err;
	if (trial->way != BY_WRITEBACK) {
		err = sample_releases(trial);
		if (err)
			return err;
	}

	/* A mapping that was kept read-only must not just move the fault. */
	err = sample_sweep(trial, "write_after", SWEEP_WRITE);
	if (err)
		return err;
	return rig_sweep(rig, SWEEP_READ | SWEEP_BODY);
}

/* Each has new memory, as protection may have split the huge pages. */
static int run_repeats(struct trial *trial)
{
	struct rig *rig = trial->rig;

	memory_free(&rig->ram);
	for (; rig->repeat < options.nr_repeats; rig_end_repeat(rig)) {
		int err = vm_delete_slot(rig->vm, rig->slot);

		if (!err)
			err = run_repeat(trial);
		if (!err && rig->repeat == options.nr_repeats - 1)
			rig_finish(rig);
		unmap_ram(trial);
		if (err)
			return err;
	}
	return 0;
}

/* Returns NULL, or what the host lacks. */
static const char *enable(const struct trial *trial)
{
	if (trial->way == BY_UFFD &&
	    !uffd_supported(UFFD_FEATURE_WP_HUGETLBFS_SHMEM))
		return "no uffd-wp for this memory";
	return memory_enable(memory_kinds[trial->kind], dir,
			     options.size / MEMORY_HUGE_SIZE);
}

static int run_case(struct rig *rig, unsigned int variant)
{
	uint64_t room = ALIGN_UP(options.size, SHARING_SIZE) + SHARING_SIZE;
	struct trial trial = {
		.rig = rig,
		.kind = variant / NR_WAYS,
		.way = variant % NR_WAYS,
		.uffd = -1,
	};
	const char *lack = enable(&trial);
	char *reserved;
	int err;

	record_begin_case("protect");
	record_text("backing", kind_names[trial.kind]);
	record_u64("size", options.size);
	record_u64("vcpus", options.nr_vcpus);
	record_text("by", trial.way == BY_WRITEBACK ? "writeback" :
						      way_names[trial.way]);
	rig_end_case(rig);
	if (lack) {
		record_skip(kind_names[trial.kind], "%s", lack);
		return 0;
	}

	reserved = mmap(NULL, room, PROT_NONE,
			MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (reserved == MAP_FAILED)
		return fail_errno(errno, "cannot reserve %" PRIu64 " MiB",
				  to_mib(room));
	trial.hva = reserved + -(uintptr_t)reserved % SHARING_SIZE;
	err = run_repeats(&trial);
	munmap(reserved, room);
	return err;
}

static int run_protect(void)
{
	uint64_t variants = 0;

	options.size = ALIGN_UP(options.size, MEMORY_HUGE_SIZE);
	for_each_choice(kind, kinds) {
		uint64_t chosen = kind == KIND_FILE ? 1U << BY_WRITEBACK : ways;

		variants |= chosen << kind * NR_WAYS;
	}
	return rig_run_cases(&options, variants, run_case);
}

HOST_WIDE_SCENARIO(protect,
		   "write-protect hugetlb or a huge memfd, or write a file back",
		   option_table, run_protect, HOST_THP | HOST_HUGETLB);
