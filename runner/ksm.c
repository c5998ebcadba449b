// SPDX-License-Identifier: GPL-2.0-only
#include "runner/ksm.h"

#include <errno.h>
#include <unistd.h>

#include "runner/knob.h"

#define KSM_DIR "/sys/kernel/mm/ksm"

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

int ksm_merge(void)
{
	uint64_t first, scans = 0;
	int err = read_scans(&first)				     ?:
			  stop_smart_scan()			     ?:
			  knob_set(KSM_DIR "/sleep_millisecs", "0")  ?:
			  knob_set(KSM_DIR "/pages_to_scan", "1000") ?:
			  knob_set(KSM_DIR "/run", "1");

	while (!err && scans < first + SCANS_TO_MERGE) {
		usleep(1000);
		err = read_scans(&scans);
	}
	return knob_set(KSM_DIR "/run", "0") ?: err;
}
