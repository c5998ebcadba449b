/* SPDX-License-Identifier: GPL-2.0-only */
/* What a VM may have of the host, and how short the host itself is. */
#ifndef UNSTALL_WATCH_LIMITS_H
#define UNSTALL_WATCH_LIMITS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "cli/util/json.h"

/* The "limits" of unstall(8). What cannot be read is null. */
json_t *limits_read(pid_t pid);

/* The share of the last 10 seconds in which the VM's cgroup waited for memory. */
json_t *limits_memory_pressure(pid_t pid);

/* Whether the VM is at a limit, so that each page that it gets evicts another. */
bool limits_memory_is_full(pid_t pid);

/* How much of the process is in swap. */
bool limits_swapped(pid_t pid, uint64_t *bytes);

/* How long the host's CPUs have run tasks since it booted, or 0 if unknown. */
uint64_t limits_host_busy_ns(void);

/* The share of the cgroup's memory that the host has in huge pages. */
json_t *limits_huge_percent(pid_t pid);

#endif
