// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reproduce bugs that the series fixes, or could bring. Most were found on riscv
 * and powerpc, but what each case demands holds on every architecture.
 */
#include "runner/scenarios/regress/regress.h"

#include <errno.h>
#include <unistd.h>

#include "runner/cgroup.h"
#include "runner/record.h"
#include "runner/scenario.h"

#define MAX_FAULTS_PER_PAGE 16

static const char *const case_names[] = {
	"folio_reclaim", "folio_aging",	  "young_again", "logged_young_again",
	"partial_unmap", "logging_ended", "logged_cow",	 "table_leak",
	"partial_slot",	 "host_write",	  NULL,
};

/* In the order of their names. */
static const struct regress_case {
	int (*run)(struct rig *rig, const char *name);
	enum backing_type backing;
	unsigned int half_huge_pages; /* the size of RAM */
} cases[] = {
	{ regress_folio_reclaim, BACKING_ANON, 1 },
	{ regress_folio_aging, BACKING_ANON, 1 },
	{ regress_young_again, BACKING_ANON, 1 },
	{ regress_logged_young_again, BACKING_ANON, 1 },
	{ regress_partial_unmap, BACKING_THP, 2 },
	{ regress_logging_ended, BACKING_THP, 2 },
	{ regress_logged_cow, BACKING_MEMFD, 1 },
	{ regress_table_leak, BACKING_ANON, 512 },
	{ regress_partial_slot, BACKING_THP, 2 },
	{ regress_host_write, BACKING_ANON, 1 },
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

static int run_case(const struct regress_case *c, const char *name)
{
	struct rig_options options = {
		.size = c->half_huge_pages * host_huge_page_size() / 2,
		.nr_vcpus = 1,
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
		   option_table, run_regress, HOST_THP);
