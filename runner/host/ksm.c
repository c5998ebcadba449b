// SPDX-License-Identifier: GPL-2.0-only
#include "runner/host/ksm.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "runner/host/knob.h"
#include "runner/harness/watchdog.h"

#define KSM_DIR "/sys/kernel/mm/ksm"
#define POLL_US 1000

/* The rest of an interrupted scan, one for checksums, and one to merge. */
#define SCANS_TO_MERGE 3

bool ksm_usable(void)
{
	return !access(KSM_DIR "/run", W_OK);
}

static int read_scans(uint64_t *scans)
{
	int err = knob_read_u64(KSM_DIR "/full_scans", scans);

	return err ? fail_errno(-err, "cannot count KSM's scans") : 0;
}

/* Or ksmd passes over pages that it once failed to merge, for many scans. */
static int stop_smart_scan(void)
{
	if (access(KSM_DIR "/smart_scan", F_OK))
		return 0;
	return knob_set(KSM_DIR "/smart_scan", "0");
}

static int await_scans(uint64_t goal)
{
	uint64_t seconds = watchdog_seconds(), scans, run;
	uint64_t deadline = now_ns() + seconds * NSEC_PER_SEC;

	do {
		int err;

		watchdog_feed();
		usleep(POLL_US);
		err = read_scans(&scans);
		if (err || scans >= goal)
			return err;
		if (!knob_read_u64(KSM_DIR "/run", &run) && run != 1) {
			fail(EBUSY, "something else has stopped KSM");
			hint("stop ksmtuned for the run");
			return -EBUSY;
		}
	} while (now_ns() < deadline);

	fail(ETIMEDOUT, "KSM did not finish %d scans in %" PRIu64 " s",
	     SCANS_TO_MERGE, seconds);
	hint("--timeout allows more");
	return -ETIMEDOUT;
}

int ksm_merge(void)
{
	uint64_t first;
	int err = read_scans(&first)				     ?:
			  stop_smart_scan()			     ?:
			  knob_set(KSM_DIR "/sleep_millisecs", "0")  ?:
			  knob_set(KSM_DIR "/pages_to_scan", "1000") ?:
			  knob_set(KSM_DIR "/run", "1");

	if (err)
		return err;
	err = await_scans(first + SCANS_TO_MERGE);
	return knob_set(KSM_DIR "/run", "0") ?: err;
}
