// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reproduce bugs that the series fixes, or could bring. Most were found on riscv
 * and powerpc, but what each case demands holds on every architecture. Those
 * that only arm64 can run are in ../arm64/.
 */
#include "runner/selftests/regress/regress.h"

#include <errno.h>
#include <unistd.h>

#include "runner/host/cgroup.h"
#include "runner/harness/record.h"
#include "runner/harness/scenario.h"

#define MAX_FAULTS_PER_PAGE 16

static const char *const case_names[] = {
	"folio_reclaim",
	"folio_aging",
	"young_again",
	"logged_young_again",
	"partial_unmap",
	"logging_ended",
	"logged_cow",
	"table_leak",
	"partial_slot",
	"host_write",
	"false_userfault",
	"moving_soft_dirty",
#ifdef __x86_64__
	"held_timer",
	"yield_flush",
	"discard_beside",
	"mirror_scan",
	"mirror_flush",
	"ring_signal",
#endif
#ifdef __aarch64__
	"ring_block",
	"block_tags",
	"folio_tags",
	"logged_fetch",
	"rollback_fetch",
	"clean_written",
	"sparse_flush",
#endif
	NULL,
};

/* In the order of their names. */
static const struct regress_case {
	int (*run)(struct rig *rig, const char *name);
	enum backing_type backing;
	unsigned int half_huge_pages; /* the size of RAM */
	int (*prepare_vm)(struct vm *vm);
} cases[] = {
	{ regress_folio_reclaim, BACKING_ANON, 1, NULL },
	{ regress_folio_aging, BACKING_ANON, 1, NULL },
	{ regress_young_again, BACKING_ANON, 1, NULL },
	{ regress_logged_young_again, BACKING_ANON, 1, NULL },
	{ regress_partial_unmap, BACKING_THP, 2, NULL },
	{ regress_logging_ended, BACKING_THP, 2, NULL },
	{ regress_logged_cow, BACKING_MEMFD, 1, NULL },
	{ regress_table_leak, BACKING_ANON, 512, NULL },
	{ regress_partial_slot, BACKING_THP, 2, NULL },
	{ regress_host_write, BACKING_ANON, 1, NULL },
	{ regress_false_userfault, BACKING_MEMFD, 1, NULL },
	{ regress_moving_soft_dirty, BACKING_ANON, 2, NULL },
#ifdef __x86_64__
	{ regress_held_timer, BACKING_ANON, 1, vm_create_local_apic },
	{ regress_yield_flush, BACKING_ANON, 32, NULL },
	{ regress_discard_beside, BACKING_THP, 32, NULL },
	{ regress_mirror_scan, BACKING_ANON, 16, NULL },
	{ regress_mirror_flush, BACKING_ANON, 1, NULL },
	{ regress_ring_signal, BACKING_ANON, 8, regress_create_ring },
#endif
#ifdef __aarch64__
	{ regress_ring_block, BACKING_THP, 2, regress_enable_ring },
	{ regress_block_tags, BACKING_THP, 2, regress_enable_tags },
	{ regress_folio_tags, BACKING_ANON, 2, regress_enable_tags },
	{ regress_logged_fetch, BACKING_THP, 96, NULL },
	{ regress_rollback_fetch, BACKING_ANON, 1, NULL },
	{ regress_clean_written, BACKING_ANON, 1, NULL },
	{ regress_sparse_flush, BACKING_ANON, 2, NULL },
#endif
};

_Static_assert(ARRAY_SIZE(cases) + 1 == ARRAY_SIZE(case_names),
	       "each case has a name");

static uint64_t chosen;

static const struct opt option_table[] = { { "case", OPT_LIST, &chosen, "all",
					     .help = "what to reproduce",
					     .choices = case_names },
					   {} };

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

static int run_case(const struct regress_case *c, const char *name)
{
	struct rig_options options = {
		.size = c->half_huge_pages * host_huge_page_size() / 2,
		.nr_vcpus = 1,
		.prepare_vm = c->prepare_vm,
	};
	struct rig *rig;
	int err = rig_create(&rig, &options, c->backing);

	if (err)
		return err;
	rig_begin_case(rig, "regress");
	record_text("case", name);
	record_end();

	err = c->run(rig, name);
	if (!err && rig->vm)
		rig_finish(rig);
	rig_destroy(rig);
	cgroup_destroy();
	return err == -ELOOP ? 0 : err;
}

static int run_regress(void)
{
	for_each_choice(i, chosen) {
		int err = run_case(&cases[i], case_names[i]);

		if (err)
			return err;
	}
	return 0;
}

HOST_WIDE_SCENARIO(regress, "reproduce bugs of stock KVM, which may warn",
		   option_table, run_regress, HOST_THP | HOST_NUMA);
