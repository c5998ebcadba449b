/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_MONITOR_H
#define UNSTALL_MONITOR_H

#include "cli/commands.h"
#include "cli/util/json.h"
#include "cli/watch/stats.h"

struct monitor;

/* Begins the first interval. */
struct monitor *monitor_create(uint64_t interval_ns);
void monitor_destroy(struct monitor *monitor);

/* Why faults cannot be timed, or NULL. That shows only once there is a VM. */
const char *monitor_obstacle(const struct monitor *monitor);

/*
 * Returns true when the interval is over, or false before that on a signal or
 * on input at @fd, which may be -1.
 */
bool monitor_wait(struct monitor *monitor, int fd);

/* Ends an interval and begins the next. unstall(8) describes the sample. */
json_t *monitor_sample(struct monitor *monitor);

/* Waits out the interval and samples it. Returns NULL if told to stop. */
json_t *monitor_next(struct monitor *monitor);

/* STATUS_UNKNOWN if a running VM, or the list of VMs, could not be read. */
enum status sample_status(json_t *sample);

#endif
