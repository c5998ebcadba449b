// SPDX-License-Identifier: GPL-2.0-only
/*
 * What an operator can do about a stall. A workaround is offered only where it
 * ends the stall, in a way that the next check can see.
 */
#include "cli/check/workarounds.h"

#include <inttypes.h>

#include "cli/check/ksm.h"
#include "cli/check/verdict.h"

static char *echo_number(uint64_t number, const char *path)
{
	return xasprintf("echo %" PRIu64 " > %s", number, path);
}

bool turn_switch_on(const struct stall *stall, struct finding *finding)
{
	const struct kernel_switch *sw = switch_find(stall->switch_name);
	const char *path = sw->path;

	if (!stall_needs_only_switch(stall))
		return false;

	if (sw->bit) {
		uint64_t bits = setting_number(finding, path);

		finding->workaround = xasprintf("echo 0x%04" PRIx64 " > %s",
						bits | sw->bit, path);
		finding->undo =
			xasprintf("echo 0x%04" PRIx64 " > %s", bits, path);
	} else {
		finding->workaround = xasprintf("echo Y > %s", path);
		finding->undo = xasprintf("echo N > %s", path);
	}
	finding->cost = xstrdup("none known; it is on by default");
	return true;
}

bool stop_numa_balancing(const struct stall *stall, struct finding *finding)
{
	(void)stall;
	finding->workaround = echo_number(0, NUMA_BALANCING);
	finding->cost = xstrdup(
		"memory no longer follows vCPUs: bind each VM to a node");
	finding->undo = echo_number(setting_number(finding, NUMA_BALANCING),
				    NUMA_BALANCING);
	return true;
}

/* Stopping KSM would leave pages merged, and each write to one a stall. */
static bool advise_unmerge(struct finding *finding, enum ksm_tuner tuner,
			   const char *before, const char *after_undo)
{
	uint64_t needed_mib;
	struct ksm ksm;

	ksm_read(finding, &ksm);
	if (ksm.tuner != tuner)
		return false;

	needed_mib = (ksm.saved_kib + 1023) >> 10;
	if (ksm.saved_kib > meminfo_kib(finding, "MemAvailable")) {
		remark(finding,
		       "unmerging would take %" PRIu64
		       " MiB, which is more than is available",
		       needed_mib);
		return false;
	}

	finding->workaround = xasprintf("%secho 2 > " KSM_RUN, before);
	finding->cost = xasprintf(
		"every merged page is copied now, which takes %" PRIu64
		" MiB and stalls guests once",
		needed_mib);
	finding->undo = xasprintf("echo %" PRIu64 " > " KSM_RUN "%s", ksm.run,
				  after_undo);
	return true;
}

bool unmerge(const struct stall *stall, struct finding *finding)
{
	(void)stall;
	return advise_unmerge(finding, TUNER_NONE, "", "");
}

/* ksmtuned writes to ksm/run every minute. */
bool stop_ksmtuned_and_unmerge(const struct stall *stall,
			       struct finding *finding)
{
	(void)stall;
	return advise_unmerge(finding, TUNER_SERVICE,
			      "systemctl stop ksmtuned && ",
			      " && systemctl start ksmtuned");
}

/*
 * Reclaim never looks at locked pages, whatever backs them and whoever's limit
 * it serves. A cgroup's memory.min does nothing against the VM's own limit.
 */
bool lock_guest_ram(const struct stall *stall, struct finding *finding)
{
	(void)stall;
	finding->workaround = xstrdup(
		"restart each VM with its RAM locked: <memoryBacking><locked/></memoryBacking> in libvirt, or -overcommit mem-lock=on in QEMU");
	finding->cost = xstrdup(
		"all of its RAM stays resident, and its balloon frees nothing; a memory limit below its size then kills it");
	finding->undo = xstrdup("restart each VM without that setting");
	return true;
}
