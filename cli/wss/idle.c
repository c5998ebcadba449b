// SPDX-License-Identifier: GPL-2.0-only
/*
 * A working set through idle page tracking: mark every page idle, wait, and see
 * which still are. Unlike clear_refs, this asks KVM for the guest's accesses.
 */
#include "cli/wss/idle.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "cli/host/files.h"
#include "cli/wss/progress.h"
#include "cli/wss/scan.h"

#define PACE_EVERY 256

struct tracker {
	const struct wss_request *request;
	int bitmap;
	bool marking; /* the first pass */
	uint64_t paced_ns, unpaced;
};

struct watch {
	struct scan scan;
	uint64_t began_ns;
};

/* Time that was not used is not saved up for a burst. */
static void pace(struct tracker *tracker, uint64_t nr_aged)
{
	uint64_t rate = tracker->request->rate;

	tracker->unpaced += nr_aged;
	if (tracker->unpaced < MIN(PACE_EVERY, rate))
		return;
	sleep_until(tracker->paced_ns + tracker->unpaced * NSEC_PER_SEC / rate);
	tracker->paced_ns = now_ns();
	tracker->unpaced = 0;
}

/* Marks the frames in *@bits idle or, in the second pass, reads which are. */
static int exchange(struct scan *scan, uint64_t word, uint64_t *bits)
{
	struct tracker *tracker = scan->context;
	int nr_aged = __builtin_popcountll(*bits);
	off_t offset = word * sizeof(*bits);
	ssize_t size;

	if (tracker->marking) {
		size = pwrite(tracker->bitmap, bits, sizeof(*bits), offset);
	} else {
		*bits = 0;
		size = pread(tracker->bitmap, bits, sizeof(*bits), offset);
	}
	if (size < 0)
		return -errno;
	scan->measurement->nr_aged += nr_aged;
	pace(tracker, nr_aged);
	return 0;
}

bool idle_met_hugetlb(const struct measurement *measurement)
{
	return measurement->pages.hugetlb * 2 > measurement->pages.resident;
}

static void mark(struct tracker *tracker, struct watch *watch)
{
	struct measurement *measurement = watch->scan.measurement;

	measurement->method = METHOD_IDLE;
	watch->began_ns = now_ns();
	tracker->paced_ns = watch->began_ns;
	scan_run(&watch->scan);
	if (!measurement->why && idle_met_hugetlb(measurement))
		measurement->why = xstrdup(
			"its RAM is hugetlb, which idle page tracking does not cover");
}

/*
 * This pass finds the frames afresh. A page that has moved kept its idle bit, and
 * one that was faulted in has none, so both count as they should.
 */
static void collect(struct tracker *tracker, struct watch *watch)
{
	progress_wait(watch->began_ns + tracker->request->window_ns);
	tracker->paced_ns = now_ns();
	watch->scan.measurement->window_ns =
		tracker->paced_ns - watch->began_ns;
	scan_run(&watch->scan);
}

/* Both passes go in the same order, so each page is watched about as long. */
void idle_measure(const struct wss_request *request,
		  struct measurement *measurements, size_t nr)
{
	AUTO_FREE struct watch *watches = xcalloc(nr, sizeof(*watches));
	struct tracker tracker = {
		.request = request,
		.bitmap = host_open(O_RDWR, IDLE_BITMAP),
		.marking = true,
	};
	int err = errno;

	for (size_t i = 0; i < nr; i++) {
		watches[i].scan = (struct scan){
			.measurement = &measurements[i],
			.context = &tracker,
			.exchange = exchange,
		};
		if (measurements[i].why)
			continue;
		if (tracker.bitmap < 0)
			measurements[i].why = host_explain(IDLE_BITMAP, err);
		else
			mark(&tracker, &watches[i]);
	}

	tracker.marking = false;
	for (size_t i = 0; i < nr; i++) {
		if (!measurements[i].why)
			collect(&tracker, &watches[i]);
		scan_destroy(&watches[i].scan);
	}
	if (tracker.bitmap >= 0)
		close(tracker.bitmap);
}
