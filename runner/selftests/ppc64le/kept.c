// SPDX-License-Identifier: GPL-2.0-only
/*
 * Regress cases about what goes with a radix entry that is kept: its changed
 * bit, its place in the statistics, and a nested guest's copies of it.
 */
#include <errno.h>
#include <inttypes.h>

#include "runner/arch/ppc64le/guest/machine.h"
#include "runner/arch/ppc64le/vmm/mmu.h"
#include "runner/harness/record.h"
#include "runner/host/written.h"
#include "runner/selftests/regress/regress.h"

#define NR_WRITTEN 8
#define MARK 0x600dULL

/* The log is read after the writes have lost their permission. */
int regress_logged_protect(struct rig *rig, const char *name)
{
	int err = rig_populate(rig);

	if (err)
		return err;
	err = vm_set_dirty_logging(rig->vm, rig->slot, true);

	/* The second round writes through entries that the first one kept. */
	for (int round = 0; !err && round < 2; round++) {
		err = regress_write_pages(rig, NR_WRITTEN, 1);
		if (!err)
			err = memory_protect_all(&rig->ram, PROT_READ);
		if (!err)
			err = regress_check_logged(rig, name, NR_WRITTEN);
		if (!err)
			err = memory_protect_all(&rig->ram, PROT_RW);
	}
	return err;
}

/* The same large page is mapped before and after. */
int regress_large_count(struct rig *rig, const char *name)
{
	static const char *const counters[] = { "num_2M_pages", NULL };
	struct counts counts;
	int err = rig_populate(rig);

	if (err)
		return err;
	err = rig_set_counters(rig, counters);
	if (err)
		return err;

	counters_read(rig->counters, &counts);
	err = memory_protect_all(&rig->ram, PROT_READ);
	if (!err)
		err = memory_protect_all(&rig->ram, PROT_RW);
	if (!err)
		err = rig_sweep(rig, SWEEP_WRITE);
	if (err)
		return err;
	counts_since(&counts);
	record_check(name, counts_get(&counts, counters[0]) == 0,
		     "the count has changed by %.0f",
		     counts_get(&counts, counters[0]));
	return 0;
}

/* The nested guest gets a writable entry for the page at @offset. */
static int nest_and_write(struct rig *rig, uint64_t offset)
{
	struct vcpu *vcpu = &rig->vm->vcpus[0];
	int err = rig_populate(rig);

	if (err)
		return err;
	memory_forbid_collapse(&rig->ram);
	err = vcpu_start_nesting(vcpu);
	if (err)
		return err;
	return vcpu_store(vcpu, NESTED_RAM + offset, MARK);
}

int regress_nested_protect(struct rig *rig, const char *name)
{
	uint64_t dirty = 0;
	int err;

	if (!soft_dirty_supported()) {
		record_skip(name, "needs soft-dirty bits");
		return 0;
	}
	err = nest_and_write(rig, 0);
	if (!err)
		err = soft_dirty_clear();
	if (!err)
		err = vcpu_store(&rig->vm->vcpus[0], NESTED_RAM, ~MARK);
	if (!err)
		err = soft_dirty_read(rig->ram.hva, host_page_size(), &dirty);
	if (err)
		return err;
	record_check(name, dirty, "the nested guest's write went unreported");
	return 0;
}

/* A copy of a large entry is filed under its first page, so discard another. */
int regress_nested_split(struct rig *rig, const char *name)
{
	uint64_t offset = host_page_size(), word;
	int err = nest_and_write(rig, offset);

	if (err)
		return err;
	if (madvise(rig->ram.hva + offset, host_page_size(), MADV_DONTDUMP))
		return fail_errno(errno, "cannot split the huge page");
	err = memory_discard(&rig->ram, offset, host_page_size());
	if (err)
		return err;
	err = vcpu_load(&rig->vm->vcpus[0], NESTED_RAM + offset, &word);
	if (err)
		return err;
	record_check(name, !word, "a discarded page reads %#" PRIx64, word);
	return 0;
}
