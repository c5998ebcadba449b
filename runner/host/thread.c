// SPDX-License-Identifier: GPL-2.0-only
#include "runner/host/thread.h"

#include <errno.h>
#include <sched.h>

#include "runner/harness/util.h"

int thread_pin(pid_t tid, int cpu)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	if (sched_setaffinity(tid, sizeof(cpus), &cpus))
		return fail_errno(errno, "cannot run on CPU %d", cpu);
	return 0;
}

int thread_make_real_time(pthread_t thread)
{
	const struct sched_param lowest = { .sched_priority = 1 };
	int errnum = pthread_setschedparam(thread, SCHED_FIFO, &lowest);

	if (errnum)
		return fail_errno(errnum, "cannot make a thread real-time");
	return 0;
}
