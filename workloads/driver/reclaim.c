// SPDX-License-Identifier: GPL-2.0-only
#include "workloads/driver/reclaim.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "workloads/driver/trace.h"

enum {
	RECLAIM_BEGIN,
	RECLAIM_END
};

static struct step {
	uint64_t ns;
	pid_t tid;
	int event;
} *steps;
static size_t nr_steps, max_steps;
static bool out_of_memory;
static struct trace *trace;

static void add_step(const struct trace_hit *hit, void *arg)
{
	(void)arg;
	if (nr_steps == max_steps) {
		size_t more = 2 * max_steps + 65536;
		struct step *grown = reallocarray(steps, more, sizeof(*steps));

		if (!grown) {
			out_of_memory = true;
			return;
		}
		steps = grown;
		max_steps = more;
	}
	if (hit->tid)
		steps[nr_steps++] =
			(struct step){ hit->ns, hit->tid, hit->event };
}

int reclaim_meter_start(void)
{
	static const struct trace_config config = {
		.events = { "vmscan/mm_vmscan_memcg_reclaim_begin",
			    "vmscan/mm_vmscan_memcg_reclaim_end" },
		.switches = true,
		.handle = add_step,
	};

	return trace_start(&trace, &config);
}

static int by_thread_and_time(const void *left, const void *right)
{
	const struct step *a = left, *b = right;

	if (a->tid != b->tid)
		return a->tid < b->tid ? -1 : 1;
	if (a->ns != b->ns)
		return a->ns < b->ns ? -1 : 1;
	return 0;
}

static uint64_t time_on_cpu_in_reclaim(void)
{
	bool reclaiming = false;
	uint64_t total = 0;

	qsort(steps, nr_steps, sizeof(*steps), by_thread_and_time);
	for (size_t i = 0; i + 1 < nr_steps; i++) {
		const struct step *step = &steps[i], *next = step + 1;

		if (step->event == RECLAIM_BEGIN)
			reclaiming = true;
		if (step->event == RECLAIM_END || next->tid != step->tid)
			reclaiming = false;
		if (reclaiming && step->event != TRACE_SWITCH_OUT)
			total += next->ns - step->ns;
	}
	return total;
}

double reclaim_meter_stop(void)
{
	int err = trace_stop(trace);
	double ns = NAN;

	if (out_of_memory)
		err = fail_errno(ENOMEM, "cannot time reclaim");
	if (!err)
		ns = (double)time_on_cpu_in_reclaim();
	free(steps);
	steps = NULL;
	trace = NULL;
	nr_steps = max_steps = 0;
	return ns;
}
