/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The CPU time of cgroup reclaim, on the whole host. Whichever thread meets
 * the limit does the work, so no one thread's clock would show it.
 */
#ifndef WORKLOADS_DRIVER_RECLAIM_H
#define WORKLOADS_DRIVER_RECLAIM_H

int reclaim_meter_start(void);
/* Returns nanoseconds, or NAN after saying why. */
double reclaim_meter_stop(void);

#endif
