// SPDX-License-Identifier: GPL-2.0-only
/*
 * A working set from a sample. The RAM is cut into equal strides, and one page at
 * random stands for each. That has no bias whatever the guest's pattern, and its
 * error is at worst that of pages drawn at random from the whole.
 */
#include "cli/wss/sampling.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "cli/wss/scan.h"
#include "cli/wss/worker.h"

/* For one VM. Each is a directory in sysfs while DAMON runs. */
#define MAX_SAMPLES 32768

struct sample {
	struct scan scan;
	struct kdamond_target target;
	uint64_t stride; /* the pages that each one stands for */
	size_t nr_passed; /* by leave_out() */
};

static uint64_t address_of(const struct ram *ram, uint64_t page)
{
	uint64_t offset = page * getpagesize();
	const struct range *range = ram->ranges;

	for (; offset >= range->end - range->start; range++)
		offset -= range->end - range->start;
	return range->start + offset;
}

static void choose_pages(struct sample *sample, uint64_t limit)
{
	const struct ram *ram = &sample->scan.measurement->ram;
	uint64_t nr_pages = ram_size(ram) / getpagesize();
	struct kdamond_target *target = &sample->target;

	sample->stride = howmany(nr_pages, limit);
	target->pages = xcalloc(limit, sizeof(*target->pages));
	for (uint64_t first = 0; first < nr_pages; first += sample->stride) {
		uint64_t page = first + (uint64_t)(drand48() * sample->stride);

		/* The last stride may be short, and must not count as a whole one. */
		if (page < nr_pages)
			target->pages[target->nr_pages++] =
				address_of(ram, page);
	}
}

/* Addresses come in order. A page that is to go becomes 0. */
static void leave_out(struct scan *scan, uint64_t address)
{
	struct sample *sample = scan->context;
	struct kdamond_target *target = &sample->target;

	for (; sample->nr_passed < target->nr_pages; sample->nr_passed++) {
		uint64_t *page = &target->pages[sample->nr_passed];

		if (*page > address)
			return;
		if (*page == address)
			*page = 0;
	}
}

static void drop_zeros(struct kdamond_target *target)
{
	size_t kept = 0;

	for (size_t i = 0; i < target->nr_pages; i++)
		if (target->pages[i])
			target->pages[kept++] = target->pages[i];
	target->nr_pages = kept;
}

static void prepare(struct sample *sample, struct measurement *measurement,
		    uint64_t limit)
{
	*sample = (struct sample){
		.scan = { .measurement = measurement,
			  .context = sample,
			  .leave_out = leave_out },
		.target.vm = measurement->vm,
	};
	measurement->method = METHOD_DAMON;
	choose_pages(sample, limit);
	scan_run(&sample->scan);
	sample->scan.leave_out = NULL;
	drop_zeros(&sample->target);
}

/*
 * Two standard deviations of the binomial count, and three pages more, which is
 * what a count near 0 can hide. With a stride of 1 nothing is left to chance.
 */
static uint64_t error_of(double nr_used, double nr_samples, double stride)
{
	double variance = nr_used * (1 - nr_used / MAX(nr_samples, 1));

	return ceil((2 * sqrt(variance) + 3) * sqrt(stride * (stride - 1)));
}

static void estimate(struct sample *sample, int64_t nr_used)
{
	struct measurement *measurement = sample->scan.measurement;
	size_t nr_samples = sample->target.nr_pages;

	if (nr_used < 0) {
		measurement->why = xstrdup("DAMON gave no answer for it");
		return;
	}
	/* What is resident now includes all that the guest has brought in. */
	scan_run(&sample->scan);
	measurement->pages.accessed =
		MIN(nr_used * sample->stride, measurement->pages.measured);
	measurement->error = error_of(nr_used, nr_samples, sample->stride);
	measurement->nr_samples = nr_samples;
	measurement->nr_aged = nr_samples * KDAMOND_CALLS_PER_PAGE;
}

/* DAMON cannot be paced, so all that it does in a run must fit one second's rate. */
static uint64_t samples_for_each(const struct wss_request *request, size_t nr)
{
	uint64_t share = request->rate / KDAMOND_CALLS_PER_PAGE / nr;

	return MAX(1, MIN(share, MAX_SAMPLES));
}

static void measure_together(const struct wss_request *request,
			     struct measurement **measurements, size_t nr)
{
	struct kdamond_target targets[KDAMOND_MAX_TARGETS];
	struct sample samples[KDAMOND_MAX_TARGETS];
	int64_t nr_used[KDAMOND_MAX_TARGETS];
	AUTO_FREE char *why = NULL;
	size_t nr_targets = 0;

	for (size_t i = 0; i < nr; i++) {
		prepare(&samples[i], measurements[i],
			samples_for_each(request, nr));
		if (!measurements[i]->why)
			targets[nr_targets++] = samples[i].target;
	}
	if (nr_targets)
		why = worker_watch(targets, nr_targets, request->window_ns,
				   nr_used);

	for (size_t i = 0, target = 0; i < nr; i++) {
		struct measurement *measurement = measurements[i];

		measurement->window_ns = request->window_ns;
		if (!measurement->why && why)
			measurement->why = xstrdup(why);
		if (!measurement->why)
			estimate(&samples[i], nr_used[target++]);
		scan_destroy(&samples[i].scan);
		free(samples[i].target.pages);
	}
}

void sampling_measure(const struct wss_request *request,
		      struct measurement **measurements, size_t nr)
{
	srand48(now_ns());
	for (size_t i = 0; i < nr; i += KDAMOND_MAX_TARGETS)
		measure_together(request, measurements + i,
				 MIN(nr - i, KDAMOND_MAX_TARGETS));
}
