/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A flat profile of the calling thread's time in the kernel, from a timer.
 * Under `lab/boot --icount` it is a profile of instructions. What runs with
 * interrupts off is charged to the function that turns them on again.
 */
#ifndef RUNNER_MEASURE_PROFILE_H
#define RUNNER_MEASURE_PROFILE_H

#include "runner/harness/util.h"

struct profile;

/* It starts paused. */
int profile_open(struct profile **profilep);
/* Takes NULL. */
void profile_close(struct profile *profile);

void profile_resume(struct profile *profile);
int profile_pause(struct profile *profile);

/*
 * Print the busiest functions and addresses to standard error. @total, measured
 * without the profile's own overhead, is shared out among them as @unit.
 */
void profile_print(struct profile *profile, const char *title, double total,
		   const char *unit);

#endif
