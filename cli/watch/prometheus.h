/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_PROMETHEUS_H
#define UNSTALL_PROMETHEUS_H

#include "cli/util/json.h"

/* Only a command that keeps running has a total of the time lost. */
enum stalls {
	STALLS_OF_SAMPLE,
	STALLS_SINCE_START
};

/* Replaces @path in one step, and reports any error. */
int prometheus_write(json_t *sample, const char *path, enum stalls stalls);

#endif
