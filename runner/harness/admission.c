// SPDX-License-Identifier: GPL-2.0-only
#include "runner/harness/admission.h"

#include <errno.h>
#include <unistd.h>

#include "runner/harness/host_wide.h"
#include "runner/harness/revert.h"
#include "runner/harness/undo.h"
#include "runner/harness/watchdog.h"
#include "runner/host/neighbours.h"

static int refuse_beside_neighbours(const struct admission *request)
{
	struct neighbours found;

	if (!neighbours_find_vms(&found) && !neighbours_find_mergeable(&found))
		return 0;
	notice("refusing to run %s, which would change for the whole host: %s",
	       request->scenario, host_wide_settings(request->changes).text);
	neighbours_report(&found, "that would affect");
	if (request->changes & HOST_KSM)
		hint("use an idle host, or accept that with --force; pages that KSM merges stay merged");
	else
		hint("use an idle host, or accept that with --force");
	return -EBUSY;
}

static void yield_to_new_vms(void)
{
	struct neighbours found;

	if (!neighbours_find_new_vms(&found))
		return;
	/* Before the report, which may take a second. */
	undo_for_good();
	neighbours_report(&found, "ending this host-wide run, so as to spare");
	hint("--force lets it go on beside other VMs");
	_exit(STATUS_FAILED);
}

static int admit_host_wide(const struct admission *request)
{
	int err = undo_claim_host();

	if (err)
		return err;
	if (!request->force) {
		err = refuse_beside_neighbours(request);
		if (err)
			return err;
		watchdog_each_second(yield_to_new_vms);
	}
	host_wide_allow(request->changes);
	return 0;
}

int admission_request(const struct admission *request)
{
	struct neighbours found;
	int err;

	/* Without root, a run can neither change the host nor see all its VMs. */
	if (geteuid()) {
		if (request->force)
			host_wide_allow(HOST_KPROBES);
		return 0;
	}

	/* If this fails, only a run that needs the same settings is refused. */
	revert_dead_runs();
	if (request->changes) {
		err = admit_host_wide(request);
		if (err)
			return err;
	}
	if (request->likes_kprobes &&
	    (request->force || !neighbours_find_vms(&found)))
		host_wide_allow(HOST_KPROBES);
	return 0;
}
