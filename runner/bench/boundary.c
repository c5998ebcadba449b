// SPDX-License-Identifier: GPL-2.0-only
/* Split the VMA of guest RAM around single pages, and count what refaults. */
#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>

#include "runner/harness/record.h"
#include "runner/harness/rig.h"
#include "runner/harness/scenario.h"

enum call {
	CALL_DONTNEED,
	CALL_MMAP,
	CALL_MUNMAP,
	CALL_MPROTECT,
	CALL_MADVISE
};

static const char *const call_names[] = {
	"dontneed", "mmap", "munmap", "mprotect", "madvise", NULL,
};

static struct rig_options options;
static uint64_t calls;

static const struct opt option_table[] = {
	RIG_OPTIONS(&options),
	{ "call", OPT_LIST, &calls, "mmap",
	  .help = "what is done to one page of each huge page",
	  .choices = call_names },
	{}
};

/* The guest has to read the page afterwards, so access is given back. */
static int make_call(const struct memory *ram, enum call call, uint64_t offset)
{
	uint64_t size = host_page_size();
	char *hva = ram->hva + offset;

	switch (call) {
	case CALL_DONTNEED:
		return memory_discard(ram, offset, size);
	case CALL_MMAP:
		return memory_remap(ram, offset, size);
	case CALL_MUNMAP:
		if (munmap(hva, size))
			return fail_errno(errno, "munmap failed");
		return memory_remap(ram, offset, size);
	case CALL_MPROTECT:
		if (mprotect(hva, size, PROT_NONE) ||
		    mprotect(hva, size, PROT_RW))
			return fail_errno(errno, "mprotect failed");
		break;
	case CALL_MADVISE:
		if (madvise(hva, size, MADV_DONTDUMP) ||
		    madvise(hva, size, MADV_DODUMP))
			return fail_errno(errno, "madvise failed");
		break;
	}
	return 0;
}

static int sample_read(struct rig *rig, uint64_t nr_calls)
{
	struct phase phase;
	int err;

	phase_begin(rig, &phase, "read_after");
	err = rig_sweep(rig, SWEEP_READ | SWEEP_TIMED);
	if (err)
		return err;
	phase_end(&phase);

	record_begin_sample(phase.name, rig->repeat);
	record_number("faults_per_call",
		      counts_get(&phase.counts, "stage2_faults") /
			      (double)nr_calls);
	rig_record_counts(rig, &phase);
	rig_record_guest(rig, &phase);
	record_end();
	return 0;
}

static int run_repeat(struct rig *rig, enum call call)
{
	uint64_t huge = host_huge_page_size(), nr_calls = rig->ram.size / huge;
	struct phase phase;
	int err;

	err = memory_reset(&rig->ram);
	if (err)
		return err;
	err = rig_sweep(rig, SWEEP_WRITE);
	if (err)
		return err;
	err = memory_verify(&rig->ram);
	if (err)
		return err;

	phase_begin(rig, &phase, "split");
	for (uint64_t i = 0; i < nr_calls; i++) {
		err = make_call(&rig->ram, call, i * huge + huge / 2);
		if (err)
			return err;
	}
	rig_sample_host(rig, &phase, nr_calls);

	/* A stale mapping would show the guest the old stamp, and fail the read. */
	rig_host_write(rig);
	return sample_read(rig, nr_calls);
}

static int run_case(struct rig *rig, unsigned int call)
{
	int err;

	rig_begin_case(rig, "boundary");
	record_text("call", call_names[call]);
	rig_end_case(rig);
	record_source("faults_per_call",
		      counters_how(rig->counters, "stage2_faults"));

	for (; rig->repeat < options.nr_repeats; rig_end_repeat(rig)) {
		err = run_repeat(rig, call);
		if (err)
			return err;
	}
	rig_finish(rig);
	return 0;
}

static int run_boundary(void)
{
	if (is_chosen(options.backings, BACKING_HUGETLB))
		return misuse(
			"--backing: hugetlb cannot be split at a small page");
	if (options.size < host_huge_page_size())
		return misuse("--size: the least is one huge page, %" PRIu64
			      "M",
			      to_mib(host_huge_page_size()));
	return rig_run_cases(&options, calls, run_case);
}

SCENARIO(boundary, "replace, unmap or protect single pages of guest RAM",
	 option_table, run_boundary);
