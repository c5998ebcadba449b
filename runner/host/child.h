/* SPDX-License-Identifier: GPL-2.0-only */
/* A child process that does nothing but share the run's memory. */
#ifndef RUNNER_HOST_CHILD_H
#define RUNNER_HOST_CHILD_H

#include <sys/types.h>

/* It dies with the run, at the latest. */
int child_start(pid_t *child);
/* Safe if *@child is 0, to which it is then set. */
void child_stop(pid_t *child);

#endif
