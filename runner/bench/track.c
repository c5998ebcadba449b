// SPDX-License-Identifier: GPL-2.0-only
/*
 * Incremental dirty tracking, as a checkpointer does it. In each round the
 * guest reads all of its RAM and writes some, then the host collects the pages
 * written and arms the tracking again. A round is a repeat.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runner/harness/bitmap.h"
#include "runner/harness/record.h"
#include "runner/harness/rig.h"
#include "runner/harness/scenario.h"
#include "runner/host/written.h"

enum method {
	METHOD_UFFD,
	METHOD_SCAN,
	METHOD_SOFT_DIRTY
};

static const char *const method_names[] = {
	[METHOD_UFFD] = "uffd",
	[METHOD_SCAN] = "scan",
	[METHOD_SOFT_DIRTY] = "soft-dirty",
	NULL,
};

static struct rig_options options;
static uint64_t methods, every;

static const struct opt option_table[] = {
	RIG_OPTIONS(&options),
	{ "method", OPT_LIST, &methods, "uffd,scan",
	  .help = "how writes are found", .choices = method_names },
	{ "every", OPT_NUMBER, &every, "16", .min = 1, .max = MIB,
	  .help = "the guest writes one page in this many" },
	{}
};

struct tracker {
	struct rig *rig;
	enum method method;
	int uffd;
	uint64_t *dirty; /* a bit for each page reported in this round */
	uint64_t missed_ever;
	uint64_t stale_ever;
};

static void mark_dirty(struct tracker *tracker, uint64_t start, uint64_t end)
{
	uint64_t base = (uintptr_t)tracker->rig->ram.hva;
	uint64_t page_size = host_page_size();

	for (uint64_t hva = start; hva < end; hva += page_size)
		bitmap_set(tracker->dirty, (hva - base) / page_size);
}

/* With plain uffd-wp each first write waits for the host. */
static int serve_writes(struct tracker *tracker)
{
	uint64_t granule = tracker->rig->ram.granule;
	int ret = 0;
	char *hva;

	while (ret >= 0 && vm_is_busy(tracker->rig->vm)) {
		ret = uffd_next_fault(tracker->uffd, 1, &hva);
		if (ret <= 0)
			continue;
		hva -= (uintptr_t)hva % granule;
		mark_dirty(tracker, (uintptr_t)hva, (uintptr_t)hva + granule);
		ret = uffd_unprotect(tracker->uffd, hva, granule);
	}
	return ret;
}

/* Returns how many system calls changed the protection. */
static int collect_and_arm(struct tracker *tracker)
{
	const struct memory *ram = &tracker->rig->ram;
	int err;

	switch (tracker->method) {
	case METHOD_SCAN:
		return scan_written(ram->hva, ram->size, true, tracker->dirty);
	case METHOD_SOFT_DIRTY:
		err = soft_dirty_read(ram->hva, ram->size, tracker->dirty);
		if (err)
			return err;
		err = soft_dirty_clear();
		break;
	default:
		err = uffd_protect(tracker->uffd, ram->hva, ram->size);
	}
	if (err)
		return err;
	return 1;
}

/* Two rounds in a row write the same pages, to put re-arming to the test. */
static uint64_t first_written(const struct rig *rig)
{
	return rig->repeat / 2 % every % rig->ram.nr_pages;
}

static int sample_writes(struct tracker *tracker)
{
	struct rig *rig = tracker->rig;
	uint64_t first = first_written(rig);
	struct guest_cmd cmd = {
		.work = WORK_SWEEP,
		.flags = SWEEP_WRITE | SWEEP_TIMED,
		.gpa = GUEST_RAM + first * host_page_size(),
		.nr_pages = rig->ram.nr_pages - first,
		.step = every,
		.id = first,
		.generation = ++rig->generation,
	};
	struct phase phase;
	int err;

	phase_begin(rig, &phase, "write");
	vm_start(rig->vm, &cmd);
	if (tracker->method == METHOD_UFFD) {
		err = serve_writes(tracker);
		if (err)
			return err;
	}
	err = rig_wait(rig);
	if (err)
		return err;
	phase_end(&phase);

	record_begin_sample(phase.name, rig->repeat);
	rig_record_counts(rig, &phase);
	rig_record_guest(rig, &phase);
	record_end();
	return 0;
}

/* Compare the pages reported with the pages written. */
static void sample_report(struct tracker *tracker)
{
	uint64_t written = 0, missed = 0, extra = 0, stale = 0;
	const struct rig *rig = tracker->rig;
	uint64_t page_size = host_page_size();

	for (uint64_t page = 0; page < rig->ram.nr_pages; page++) {
		const uint64_t *stamp =
			(void *)(rig->ram.hva + page * page_size);
		bool reported = bitmap_test(tracker->dirty, page);

		if (page % every != first_written(rig)) {
			extra += reported;
			continue;
		}
		written++;
		missed += !reported;
		stale += bytes_differing(*stamp,
					 page_stamp(page, rig->generation));
	}
	tracker->missed_ever += missed;
	tracker->stale_ever += stale;

	record_begin_sample("report", rig->repeat);
	record_u64("written_pages", written);
	record_u64("missed_pages", missed);
	record_u64("extra_pages", extra);
	record_u64("wrong_bytes", stale);
	record_end();
}

static int run_round(struct tracker *tracker)
{
	const uint32_t read = SWEEP_READ | SWEEP_ANY_GENERATION;
	struct rig *rig = tracker->rig;
	struct phase phase;
	int ret;

	memset(tracker->dirty, 0, bitmap_bytes(rig->ram.nr_pages));

	/* Clearing soft-dirty bits protects the guest's stack too. */
	ret = vm_warm_up(rig->vm);
	if (ret)
		return ret;
	ret = rig_sample_sweep(rig, "after_arm", read);
	if (ret)
		return ret;
	ret = rig_sample_sweep(rig, "control", read);
	if (ret)
		return ret;
	ret = sample_writes(tracker);
	if (ret)
		return ret;

	phase_begin(rig, &phase, "arm");
	ret = collect_and_arm(tracker);
	if (ret < 0)
		return ret;
	rig_sample_host(rig, &phase, ret);
	sample_report(tracker);
	return 0;
}

/* Why the method cannot track this RAM, or NULL if it can. */
static const char *why_unsupported(const struct tracker *tracker)
{
	switch (tracker->method) {
	case METHOD_SCAN:
		if (!uffd_supported(SCAN_UFFD_FEATURES))
			return "this kernel has no asynchronous uffd-wp";
		return NULL;
	case METHOD_SOFT_DIRTY:
		if (tracker->rig->backing == BACKING_HUGETLB)
			return "hugetlb pages have no soft-dirty bit";
		if (!soft_dirty_supported())
			return "this kernel has no soft-dirty bit";
		return NULL;
	default:
		if (!uffd_supported(0))
			return "this kernel has no uffd-wp";
		return NULL;
	}
}

static int start_tracking(struct tracker *tracker)
{
	uint64_t features =
		tracker->method == METHOD_SCAN ? SCAN_UFFD_FEATURES : 0;
	int ret;

	memory_forbid_collapse(&tracker->rig->ram);
	if (tracker->method != METHOD_SOFT_DIRTY) {
		tracker->uffd = uffd_open_for(&tracker->rig->ram, features);
		if (tracker->uffd < 0)
			return tracker->uffd;
	}
	ret = collect_and_arm(tracker);
	if (ret < 0)
		return ret;
	return 0;
}

static int run_rounds(struct tracker *tracker)
{
	struct rig *rig = tracker->rig;
	const char *reason = why_unsupported(tracker);
	int err;

	if (reason) {
		record_skip("every_write_reported", "%s", reason);
		return 0;
	}

	err = rig_populate(rig);
	if (err)
		return err;
	err = start_tracking(tracker);
	if (err)
		return err;
	for (; rig->repeat < options.nr_repeats; rig_end_repeat(rig)) {
		err = run_round(tracker);
		if (err)
			return err;
	}

	rig_finish(rig);
	record_check("every_write_reported", !tracker->missed_ever,
		     "%" PRIu64 " written pages were missed",
		     tracker->missed_ever);
	record_check("every_write_landed", !tracker->stale_ever,
		     "the host read %" PRIu64 " stale bytes",
		     tracker->stale_ever);
	return 0;
}

static int run_case(struct rig *rig, unsigned int method)
{
	struct tracker tracker = { .rig = rig, .method = method, .uffd = -1 };
	int err;

	rig_begin_case(rig, "track");
	record_text("method", method_names[method]);
	record_u64("every", every);
	rig_end_case(rig);

	tracker.dirty = calloc(1, bitmap_bytes(rig->ram.nr_pages));
	if (tracker.dirty)
		err = run_rounds(&tracker);
	else
		err = fail_errno(ENOMEM, "cannot set up the tracking");

	if (tracker.uffd >= 0)
		close(tracker.uffd);
	free(tracker.dirty);
	return err;
}

static int run_track(void)
{
	return rig_run_cases(&options, methods, run_case);
}

SCENARIO(track, "find the pages that the guest wrote, round after round",
	 option_table, run_track);
