// SPDX-License-Identifier: GPL-2.0-only
/* Regress cases about memory slots that are not made of ordinary pages. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "runner/harness/record.h"
#include "runner/selftests/regress/regress.h"

#define NR_WRITTEN 8
#define NR_COMPARED 16

/* Logging leaves a huge read-only leaf, and the next write asks for one page. */
int regress_logged_hugetlb(struct rig *rig, const char *name)
{
	int err;

	err = rig_populate(rig);
	if (!err)
		err = vm_set_dirty_logging(rig->vm, rig->slot, true);
	if (err)
		return err;
	if (regress_write_pages(rig, NR_WRITTEN, 1)) {
		record_check(name, false, "a write fails during dirty logging");
		return -ELOOP;
	}

	return regress_check_logged(rig, name, NR_WRITTEN);
}

/* Returns NULL if the process has no such mapping. */
static uint64_t *find_clock_page(void)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	void *page = NULL;
	char line[256];

	if (!maps)
		return NULL;
	while (!page && fgets(line, sizeof(line), maps)) {
		if (strstr(line, "[vvar]"))
			sscanf(line, "%p", &page);
	}
	fclose(maps);
	return page;
}

/*
 * The kernel's clock page is a PFN mapping whose file offset is not its pfn.
 * Some of its words change, so only those that stay the same are compared.
 */
int regress_pfn_mapping(struct rig *rig, const char *name)
{
	uint64_t *page = find_clock_page(), gpa = GUEST_RAM + rig->ram.size;
	int slot, nr_same = 0, nr_wrong = 0;

	if (!page) {
		record_skip(name, "the process has no [vvar] mapping");
		return 0;
	}
	slot = vm_add_slot(rig->vm, gpa, page, host_page_size(),
			   KVM_MEM_READONLY);
	if (slot < 0)
		return slot;

	for (int i = 0; i < NR_COMPARED; i++) {
		uint64_t seen,
			before = __atomic_load_n(&page[i], __ATOMIC_ACQUIRE);

		if (vcpu_load(&rig->vm->vcpus[0], gpa + i * sizeof(seen),
			      &seen)) {
			record_check(name, false, "the guest cannot read it");
			return -ELOOP;
		}
		if (!before ||
		    before != __atomic_load_n(&page[i], __ATOMIC_ACQUIRE))
			continue;
		if (seen == before)
			nr_same++;
		else
			nr_wrong++;
	}
	record_check(
		name, nr_same && !nr_wrong,
		"the guest sees %d words as the host does, and %d otherwise",
		nr_same, nr_wrong);
	return 0;
}
