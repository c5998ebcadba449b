// SPDX-License-Identifier: GPL-2.0-only
/* What the running VMs change about a verdict. None of this can stall them. */
#include "cli/check/guests.h"

#include "cli/check/inventory.h"
#include "cli/host/files.h"
#include "cli/util/text.h"

struct census {
	size_t nr_vms, nr_locked, nr_in_files;
	bool complete;
};

static void count_vm(struct census *census, const char *status)
{
	uint64_t locked = field_kib(status, "VmLck");

	/* VFIO counts its pinned pages as locked, but never the whole heap. */
	if (locked && locked >= field_kib(status, "VmData") &&
	    locked >= field_kib(status, "VmRSS"))
		census->nr_locked++;
	if (field_kib(status, "RssFile") >
	    field_kib(status, "RssAnon") + field_kib(status, "RssShmem"))
		census->nr_in_files++;
}

static struct census take_census(void)
{
	const struct inventory *inventory = inventory_get();
	struct census census = { .nr_vms = inventory->nr,
				 .complete = inventory->list.complete };

	for (size_t i = 0; i < inventory->nr; i++)
		if (inventory->guests[i].status)
			count_vm(&census, inventory->guests[i].status);
	return census;
}

void guests_heed_locks(struct finding *finding)
{
	struct census census;

	if (finding->state == STATE_FIXED)
		return;
	census = take_census();
	if (!census.nr_locked)
		return;

	if (census.nr_locked < census.nr_vms)
		remark(finding, "only %zu of %zu VMs have their RAM locked",
		       census.nr_locked, census.nr_vms);
	else if (census.complete)
		conclude(finding, STATE_NOT_APPLICABLE,
			 "every running VM has its RAM locked");
	else
		conclude(
			finding, STATE_UNKNOWN,
			"the VMs in sight have their RAM locked, but only root can see them all");
}

bool guests_map_files(void)
{
	return take_census().nr_in_files;
}

bool guests_nest(struct finding *finding)
{
	AUTO_FREE char *entries = host_read(DEBUGFS_KVM "/nested_run");

	if (!entries && finding->state == STATE_FIXED)
		remark(finding,
		       "the fix leaves out nested guests, which only root can look for, in debugfs");
	return entries && !text_equal(entries, "0");
}
