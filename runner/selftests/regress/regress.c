// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reproduce bugs that the series fixes, or could bring. Most were found on riscv
 * and powerpc, but what each case demands holds on every architecture. A case
 * that only one architecture can run is in the folder of that name.
 */
#include "runner/selftests/regress/regress.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "runner/harness/bitmap.h"
#include "runner/harness/record.h"
#include "runner/harness/scenario.h"
#include "runner/host/cgroup.h"
#include "runner/host/hugetlb.h"

#define MAX_FAULTS_PER_PAGE 16

/* The case "name" is the function regress_name(). */
#define CASE(id, type, size)                                 \
	.name = #id, .run = regress_##id, .backing = (type), \
	.half_huge_pages = (size)

static const struct regress_case {
	const char *name;
	int (*run)(struct rig *rig, const char *name);
	enum backing_type backing;
	unsigned int half_huge_pages; /* the size of RAM */
	int (*prepare_vm)(struct vm *vm);
	uint64_t features;
	bool second_vcpu;
} cases[] = {
	{ CASE(folio_reclaim, BACKING_ANON, 1) },
	{ CASE(folio_aging, BACKING_ANON, 1) },
	{ CASE(young_again, BACKING_ANON, 1) },
	{ CASE(logged_young_again, BACKING_ANON, 1) },
	{ CASE(partial_unmap, BACKING_THP, 2) },
	{ CASE(logging_ended, BACKING_THP, 2) },
	{ CASE(logged_cow, BACKING_MEMFD, 1) },
	{ CASE(table_leak, BACKING_ANON, 512) },
	{ CASE(partial_slot, BACKING_THP, 2) },
	{ CASE(host_write, BACKING_ANON, 1) },
	{ CASE(false_userfault, BACKING_MEMFD, 1) },
	{ CASE(moving_soft_dirty, BACKING_ANON, 2) },
#ifdef __x86_64__
	{ CASE(held_timer, BACKING_ANON, 1),
	  .prepare_vm = vm_create_local_apic },
	{ CASE(yield_flush, BACKING_ANON, 32) },
	{ CASE(discard_beside, BACKING_THP, 32) },
	{ CASE(mirror_scan, BACKING_ANON, 16) },
	{ CASE(mirror_flush, BACKING_ANON, 1) },
	{ CASE(ring_signal, BACKING_ANON, 8),
	  .prepare_vm = regress_create_ring },
	{ CASE(eager_split, BACKING_THP, 32),
	  .prepare_vm = regress_nest_and_clear },
	{ CASE(shadowed_neighbour, BACKING_ANON, 1), .features = VM_NESTED,
	  .second_vcpu = true },
	{ CASE(clean_huge_entry, BACKING_ANON, 1), .features = VM_NESTED },
	{ CASE(clean_small_entry, BACKING_ANON, 1),
	  .features = VM_NESTED_SMALL },
#endif
#ifdef __aarch64__
	{ CASE(ring_block, BACKING_THP, 2), .prepare_vm = regress_enable_ring },
	{ CASE(block_tags, BACKING_THP, 2), .prepare_vm = regress_enable_tags },
	{ CASE(folio_tags, BACKING_ANON, 2),
	  .prepare_vm = regress_enable_tags },
	{ CASE(neighbour_tags, BACKING_ANON, 1),
	  .prepare_vm = regress_enable_tags },
	{ CASE(logged_fetch, BACKING_THP, 96) },
	{ CASE(rollback_fetch, BACKING_ANON, 1) },
	{ CASE(clean_written, BACKING_ANON, 1) },
	{ CASE(sparse_flush, BACKING_ANON, 2) },
	{ CASE(delayed_fault, BACKING_THP, 2), .second_vcpu = true },
#endif
#ifdef __powerpc64__
	{ CASE(logged_protect, BACKING_ANON, 1) },
	{ CASE(large_count, BACKING_THP, 2) },
	{ CASE(nested_protect, BACKING_ANON, 1) },
	{ CASE(nested_split, BACKING_THP, 2) },
#endif
#ifdef __riscv
	{ CASE(logged_hugetlb, BACKING_HUGETLB, 2) },
	{ CASE(pfn_mapping, BACKING_ANON, 1) },
#endif
};

static const char *case_names[ARRAY_SIZE(cases) + 1];
static uint64_t chosen;

static const struct opt option_table[] = {
	{ "case", OPT_LIST, &chosen, "all", .help = "what to reproduce",
	  .choices = case_names },
	{},
};

/* Options are parsed before the scenario is called. */
static void __attribute__((constructor)) list_choices(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		case_names[i] = cases[i].name;
}

int regress_sweep(struct rig *rig, const char *name, uint32_t flags)
{
	double limit = (double)rig->ram.nr_pages * MAX_FAULTS_PER_PAGE;
	struct counts start;

	if (!counters_how(rig->counters, "stage2_faults"))
		return fail(ENOTSUP, "cannot count the guest's faults");

	counters_read(rig->counters, &start);
	rig_start_sweep(rig, flags);
	while (vm_is_busy(rig->vm)) {
		struct counts counts = start;

		counts_since(&counts);
		if (counts_get(&counts, "stage2_faults") > limit) {
			record_check(name, false, "the guest faults for ever");
			return -ELOOP;
		}
		usleep(POLL_US);
	}
	return rig_wait(rig);
}

int regress_write_pages(struct rig *rig, uint64_t nr_pages, uint64_t step)
{
	struct guest_cmd cmd = {
		.work = WORK_SWEEP,
		.flags = SWEEP_WRITE,
		.gpa = GUEST_RAM,
		.nr_pages = nr_pages * step,
		.step = step,
		.generation = rig->generation,
	};

	return vm_run(rig->vm, &cmd, NULL);
}

int regress_check_logged(struct rig *rig, const char *name, int nr_pages)
{
	const char *what = rig->vm->rings ? "ring" : "log";
	uint64_t *log = malloc(bitmap_bytes(rig->ram.nr_pages));
	int err, nr_logged = 0;

	if (!log)
		return fail_errno(ENOMEM, "cannot read the dirty %s", what);
	err = vm_get_dirty_log(rig->vm, rig->slot, log);
	for (int page = 0; !err && page < nr_pages; page++)
		nr_logged += bitmap_test(log, page);
	if (!err)
		record_check(name, nr_logged == nr_pages,
			     "the %s has %d of %d written pages", what,
			     nr_logged, nr_pages);
	free(log);
	return err;
}

static int run_case(const struct regress_case *test)
{
	struct rig_options options = {
		.size = test->half_huge_pages * host_huge_page_size() / 2,
		.nr_vcpus = test->second_vcpu ? 2 : 1,
		.features = test->features,
		.prepare_vm = test->prepare_vm,
	};
	struct rig *rig;
	int err;

	if (test->backing == BACKING_HUGETLB && !hugetlb_nr_free()) {
		record_begin_case("regress");
		record_text("case", test->name);
		record_end();
		record_skip(test->name, "needs a free hugetlb page");
		return 0;
	}
	err = rig_create(&rig, &options, test->backing);
	if (err)
		return err;
	rig_begin_case(rig, "regress");
	record_text("case", test->name);
	record_end();

	err = test->run(rig, test->name);
	if (!err && rig->vm)
		rig_finish(rig);
	rig_destroy(rig);
	cgroup_destroy();

	/* The case has failed its check, and the next one can run. */
	if (err == -ELOOP)
		return 0;
	return err;
}

static int run_regress(void)
{
	for_each_choice(i, chosen) {
		int err = run_case(&cases[i]);

		if (err)
			return err;
	}
	return 0;
}

HOST_WIDE_SCENARIO(
	regress, "reproduce known bugs of KVM; a stock kernel may log warnings",
	option_table, run_regress, HOST_THP | HOST_NUMA);
