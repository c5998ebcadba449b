// SPDX-License-Identifier: GPL-2.0-only
/* Cases about huge leaves, dirty logging and page tables. */
#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runner/harness/compat.h"
#include "runner/harness/record.h"
#include "runner/host/cgroup.h"
#include "runner/selftests/regress/regress.h"

/* Tables may be freed after a grace period, and there is no event for that. */
#define FREE_TIMEOUT_NS (20 * NSEC_PER_SEC)

/* A discard of one page of a THP is notified before the THP is split. */
int regress_partial_unmap(struct rig *rig, const char *name)
{
	uint64_t offset = host_page_size(), word;
	int err = rig_populate(rig);

	if (err)
		return err;
	err = memory_discard(&rig->ram, offset, host_page_size());
	if (err)
		return err;
	err = vcpu_load(&rig->vm->vcpus[0], GUEST_RAM + offset, &word);
	if (err)
		return err;
	record_check(name, !word, "a discarded page reads %#" PRIx64, word);
	return 0;
}

/* Logging leaves small read-only leaves over a huge host page. */
int regress_logging_ended(struct rig *rig, const char *name)
{
	int err = rig_populate(rig);

	if (err)
		return err;
	err = vm_set_dirty_logging(rig->vm, rig->slot, true);
	if (err)
		return err;
	err = vm_set_dirty_logging(rig->vm, rig->slot, false);
	if (err)
		return err;
	err = regress_sweep(rig, name, SWEEP_WRITE);
	if (err)
		return err;
	err = rig_sweep(rig, SWEEP_READ | SWEEP_BODY);
	if (err)
		return err;
	record_check(name, !rig->wrong_bytes, "writes were lost");
	return 0;
}

static int count_changed_in_file(const struct memory *ram, uint32_t generation,
				 uint64_t *nr_changed)
{
	*nr_changed = 0;
	for (uint64_t i = 0; i < ram->nr_pages; i++) {
		uint64_t stamp;

		if (pread(ram->fd, &stamp, sizeof(stamp),
			  (off_t)(i * host_page_size())) != sizeof(stamp))
			return fail_errno(errno, "cannot read RAM's file");
		*nr_changed += stamp != page_stamp(i, generation);
	}
	return 0;
}

/* These leaves are read-only for two reasons, and logging is only one. */
int regress_logged_cow(struct rig *rig, const char *name)
{
	const struct memory *ram = &rig->ram;
	int err = rig_populate(rig);
	uint32_t generation = rig->generation;
	uint64_t nr_changed;

	if (err)
		return err;
	if (mmap(ram->hva, ram->size, PROT_READ | PROT_WRITE,
		 MAP_PRIVATE | MAP_FIXED, ram->fd, 0) == MAP_FAILED)
		return fail_errno(errno, "cannot map RAM privately");

	/* KVM might break copy-on-write to fault a page in by itself. */
	if (madvise(ram->hva, ram->size, MADV_POPULATE_READ))
		return fail_errno(errno, "cannot populate RAM");

	err = vm_set_dirty_logging(rig->vm, rig->slot, true);
	if (err)
		return err;
	err = rig_sweep(rig, SWEEP_READ);
	if (err)
		return err;
	err = rig_sweep(rig, SWEEP_WRITE);
	if (err)
		return err;
	err = count_changed_in_file(ram, generation, &nr_changed);
	if (err)
		return err;
	record_check(name, !nr_changed,
		     "%" PRIu64 " private writes reached the file", nr_changed);
	return 0;
}

/* One page under each of many tables, which must go with the VM. */
int regress_table_leak(struct rig *rig, const char *name)
{
	struct guest_cmd touch = {
		.work = WORK_SWEEP,
		.flags = SWEEP_WRITE,
		.gpa = GUEST_RAM,
		.nr_pages = rig->ram.nr_pages,
		.step = host_huge_page_size() / host_page_size(),
	};
	uint64_t nr_tables = touch.nr_pages / touch.step, deadline;
	double limit = (double)(nr_tables * touch.step * sizeof(uint64_t)) / 2;
	int err;

	err = cgroup_create_and_enter();
	if (err)
		return err;
	err = vm_run(rig->vm, &touch, NULL);
	if (err)
		return err;
	if (!(cgroup_stat("kernel") > limit)) {
		record_skip(name, "page tables are not charged to the cgroup");
		return 0;
	}

	counters_close(rig->counters);
	rig->counters = NULL;
	vm_destroy(rig->vm);
	rig->vm = NULL;
	memory_free(&rig->ram);

	deadline = now_ns() + FREE_TIMEOUT_NS;
	while (cgroup_stat("kernel") > limit && now_ns() < deadline)
		usleep(POLL_US);
	record_check(name, cgroup_stat("kernel") <= limit,
		     "%.0f bytes of kernel memory outlive the VM",
		     cgroup_stat("kernel"));
	return 0;
}

/* Two slots side by side both show the first half of one THP. */
int regress_partial_slot(struct rig *rig, const char *name)
{
	uint64_t half = rig->ram.size / 2, words[2];
	int ret;

	ret = rig_populate(rig);
	if (ret)
		return ret;
	ret = vm_delete_slot(rig->vm, rig->slot);
	if (ret)
		return ret;
	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		ret = vm_add_slot(rig->vm, GUEST_RAM + i * half, rig->ram.hva,
				  half, 0);
		if (ret < 0)
			return ret;
	}
	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		ret = vcpu_load(&rig->vm->vcpus[0], GUEST_RAM + i * half,
				&words[i]);
		if (ret)
			return ret;
	}
	record_check(name, words[0] == words[1],
		     "a huge page reaches past the end of its slot");
	return 0;
}
