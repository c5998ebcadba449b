/* SPDX-License-Identifier: GPL-2.0-only */
/* Reading and setting the switches of lib/switches.h. */
#ifndef RUNNER_HOST_SWITCH_H
#define RUNNER_HOST_SWITCH_H

#include <stdbool.h>
#include <time.h>

#include "lib/switches.h"

/* Quiet. Returns 0 or 1, or a negative errno if this kernel lacks it. */
int switch_get(const struct kernel_switch *sw);

/* A list is "NAME=0|1,...", or "all=0|1". This only checks how it is spelled. */
int switch_check_list(const char *list);

/* These last until the run ends. */
int switch_set(const struct kernel_switch *sw, bool on);
int switch_set_list(const char *list);

bool switch_has_path(const char *path);
/* When any run last set a switch, or zero. */
struct timespec switch_last_set(void);

#endif
