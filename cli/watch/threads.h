/* SPDX-License-Identifier: GPL-2.0-only */
/* What /proc says of a VMM's threads. None of it takes the VMM's mmap lock. */
#ifndef UNSTALL_THREADS_H
#define UNSTALL_THREADS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Those that have a vCPU's name, or have spent time in a guest. Free the array. */
pid_t *threads_find_vcpus(pid_t pid, size_t *nr);

/* How many vCPUs the process has made, whether or not they have run. */
size_t threads_count_vcpus(pid_t pid);

struct thread_times {
	uint64_t ran_ns;
	uint64_t waited_ns; /* on a run queue, or for its cgroup's quota */
	uint64_t nr_turns; /* how often it was given a CPU */
};

bool thread_read_times(pid_t pid, pid_t tid, struct thread_times *times);
/* Whether it is ready to run, but has no CPU. @times has just been read. */
bool thread_is_queued(pid_t pid, pid_t tid, const struct thread_times *times);

/* Tells a thread from a later one of the same id. Returns 0 if it has gone. */
uint64_t thread_started(pid_t pid, pid_t tid);
/* Whether a thread of any process has that id. */
bool thread_id_is_taken(pid_t tid);

enum whereabouts {
	THREAD_ANYWHERE, /* it is running, or we may not look */
	THREAD_IN_VMM, /* asleep there, or stopped */
	THREAD_IDLE, /* its guest has halted it, or not yet started it */
	THREAD_IN_USERFAULT,
	THREAD_BLOCKED, /* on a lock, or on I/O */
};

enum whereabouts thread_whereabouts(pid_t pid, pid_t tid);

#endif
