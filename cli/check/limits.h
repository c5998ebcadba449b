/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_LIMITS_H
#define UNSTALL_LIMITS_H

#include "cli/check/concern.h"

/* Adds the memory limits and CPU quotas that are less than their VMs were given. */
void limits_examine(const struct inventory *inventory,
		    struct concerns *concerns);

/* Whether one of those memory limits is over this VM. */
bool limits_squeeze(const struct inventory *inventory,
		    const struct guest *guest);

#endif
