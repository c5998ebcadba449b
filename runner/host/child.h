/* SPDX-License-Identifier: GPL-2.0-only */
/* Child processes, which die with the run at the latest. */
#ifndef RUNNER_HOST_CHILD_H
#define RUNNER_HOST_CHILD_H

#include <sys/types.h>

/* One that does nothing but share the run's memory. */
int child_start(pid_t *child);
/* Safe if *@child is 0, to which it is then set. */
void child_stop(pid_t *child);

/*
 * Call @function in a child, wait for it, and fetch the @size bytes that it has
 * left at @result. The function reports its own errors, and prints no record.
 */
int child_call(int (*function)(void *arg, void *result), void *arg,
	       void *result, size_t size);

#endif
