// SPDX-License-Identifier: GPL-2.0-only
#include <time.h>

#include "workloads/agent/agent.h"

static void *pace(void *arg)
{
	struct pacer *pacer = arg;

	while (pacer->running) {
		uint64_t next = (now_ns() / PACE_NS + 1) * PACE_NS;
		struct timespec until = { next / NSEC_PER_SEC,
					  next % NSEC_PER_SEC };

		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
		pacer->tick();
	}
	return NULL;
}

int pacer_start(struct pacer *pacer)
{
	int err;

	pacer_stop(pacer);
	pacer->running = true;
	err = pthread_create(&pacer->thread, NULL, pace, pacer);
	if (!err)
		return 0;
	pacer->running = false;
	return fail_errno(err, "cannot start a thread in the guest");
}

void pacer_stop(struct pacer *pacer)
{
	if (atomic_exchange(&pacer->running, false))
		pthread_join(pacer->thread, NULL);
}
