// SPDX-License-Identifier: GPL-2.0-only
#include "runner/host/ksm.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runner/harness/watchdog.h"
#include "runner/host/knob.h"
#include "runner/host/pagemap.h"

#define POLL_US 1000

#define DEFAULT_SLEEP_MS 20
#define DEFAULT_PAGES_TO_SCAN 100
#define FAST_PAGES_TO_SCAN 1000

/* The rest of an interrupted scan, one for checksums, and one to merge. */
#define SCANS_TO_MERGE 3
#define MERGE_ROUNDS 8

bool ksm_usable(void)
{
	return !access(KSM_DIR "/run", W_OK);
}

int ksm_offer(void *hva, uint64_t size)
{
	if (madvise(hva, size, MADV_MERGEABLE))
		return fail_errno(errno, "cannot offer guest memory to KSM");
	return 0;
}

static int start_ksmd(unsigned int sleep_ms, unsigned int pages_to_scan)
{
	int err;

	err = knob_set(KSM_DIR "/sleep_millisecs", "%u", sleep_ms);
	if (err)
		return err;
	err = knob_set(KSM_DIR "/pages_to_scan", "%u", pages_to_scan);
	if (err)
		return err;
	return knob_set(KSM_DIR "/run", "1");
}

int ksm_start(void)
{
	return start_ksmd(DEFAULT_SLEEP_MS, DEFAULT_PAGES_TO_SCAN);
}

double ksm_pages_scanned(void)
{
	uint64_t nr_pages;

	if (knob_read_u64(KSM_DIR "/pages_scanned", &nr_pages))
		return NAN;
	return (double)nr_pages;
}

static int read_scans(uint64_t *scans)
{
	int err = knob_read_u64(KSM_DIR "/full_scans", scans);

	if (err)
		return fail_errno(-err, "cannot count KSM's scans");
	return 0;
}

/* A smart scan skips, for many scans, pages that it once failed to merge. */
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
	int err, stop_err;

	err = read_scans(&first);
	if (err)
		return err;
	err = stop_smart_scan();
	if (err)
		return err;
	err = start_ksmd(0, FAST_PAGES_TO_SCAN);
	if (err)
		return err;

	err = await_scans(first + SCANS_TO_MERGE);
	stop_err = knob_set(KSM_DIR "/run", "0");
	if (stop_err)
		return stop_err;
	return err;
}

int ksm_merge_twins(const struct memory *ram, const struct memory *twins,
		    uint64_t nr_pages)
{
	uint64_t nr_merged = 0;
	int err;

	err = ksm_offer(ram->hva, ram->size);
	if (err)
		return err;
	err = ksm_offer(twins->hva, twins->size);
	if (err)
		return err;

	/* ksmd skips pages for a while once it has failed to merge them. */
	for (int i = 0; i < MERGE_ROUNDS; i++) {
		err = ksm_merge();
		if (!err)
			err = pagemap_count_shared(ram->hva, ram->nr_pages,
						   &nr_merged);
		if (err || nr_merged == nr_pages)
			return err;
	}
	return fail(EAGAIN, "KSM merged %" PRIu64 " pages, not %" PRIu64,
		    nr_merged, nr_pages);
}
