/* SPDX-License-Identifier: GPL-2.0-only */
/* An episode is a stretch of time in which one VM kept losing time. */
#ifndef UNSTALL_EPISODE_H
#define UNSTALL_EPISODE_H

#include <stdbool.h>
#include <stdint.h>

#include "cli/util/json.h"
#include "cli/watch/causes.h"

#define USEC_PER_SEC 1000000

/* Times lost are per vCPU. */
struct episode {
	char *name, *id; /* escaped */
	uint64_t pid, nr_vcpus;
	uint64_t proxmox_id; /* or 0 */
	uint64_t began_us; /* since 1970 */
	uint64_t length_us;
	uint64_t lost_us[NR_CAUSES];
	uint64_t worst_us;
	uint64_t avoidable_us;
	bool timed; /* if not, only the wait for a CPU is known */
	bool estimated; /* if not, the kernel had the series, or hid the causes */
};

uint64_t episode_lost_us(const struct episode *episode);
double episode_percent(const struct episode *episode);
enum cause episode_cause(const struct episode *episode);
json_t *episode_to_json(const struct episode *episode);
void episode_destroy(struct episode *episode);

/* Microseconds since 1970. */
uint64_t wall_clock_us(void);

#endif
