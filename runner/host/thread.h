/* SPDX-License-Identifier: GPL-2.0-only */
/* Where and how urgently the run's own threads are scheduled. */
#ifndef RUNNER_HOST_THREAD_H
#define RUNNER_HOST_THREAD_H

#include <pthread.h>
#include <sys/types.h>

/* A @tid of 0 is the caller. */
int thread_pin(pid_t tid, int cpu);
/* From then on, it preempts any ordinary thread as soon as it wakes up. */
int thread_make_real_time(pthread_t thread);

#endif
