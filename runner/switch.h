/* SPDX-License-Identifier: GPL-2.0-only */
/* The run-time switches of the patch series. */
#ifndef RUNNER_SWITCH_H
#define RUNNER_SWITCH_H

#include <stdbool.h>

/*
 * The name of each switch in turn, then NULL. Names are those of the module
 * parameters, and "batched_aging" for the bit in lru_gen/enabled.
 */
const char *switch_name(unsigned int index);

/* Quiet. Returns 0 or 1, or a negative errno if this kernel lacks it. */
int switch_get(const char *name);

/* These last until the run ends. A list is "NAME=0|1,...", or "all=0|1". */
int switch_set(const char *name, bool on);
int switch_set_list(const char *list);

#endif
