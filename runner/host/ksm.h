/* SPDX-License-Identifier: GPL-2.0-only */
/* Running ksmd on demand. */
#ifndef RUNNER_HOST_KSM_H
#define RUNNER_HOST_KSM_H

#include "runner/harness/util.h"

/* Whether KSM exists and may be controlled. */
bool ksm_usable(void);

/*
 * Run ksmd flat out until it has seen every mergeable page often enough to
 * merge it, then stop it. Some memory must be mergeable, or it times out.
 */
int ksm_merge(void);

#endif
