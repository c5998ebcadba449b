/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Counting tracepoint and kprobe hits with perf_event_open(). The kernel drops
 * a probe with its descriptor, so none outlives the run.
 */
#ifndef RUNNER_MEASURE_PERF_H
#define RUNNER_MEASURE_PERF_H

#include <stdint.h>
#include <sys/types.h>

/*
 * Quiet. Return a descriptor that reads as a 64-bit count. Either @tid is a thread (0
 * is the caller, with the threads it goes on to create) and @cpu is -1, or
 * @tid is -1 and @cpu is a processor. @filter may be NULL.
 */
int perf_open_tracepoint(const char *event, const char *filter, pid_t tid,
			 int cpu);
/* Gives -EPERM unless the run is allowed HOST_KPROBES. */
int perf_open_kprobe(const char *function, pid_t tid, int cpu);

/* The same for the caller, with the error reported. */
int perf_count_calls(const char *function);
int perf_read_count(int fd, uint64_t *count);

#endif
