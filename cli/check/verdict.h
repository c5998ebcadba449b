/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_VERDICT_H
#define UNSTALL_VERDICT_H

#include "cli/check/stalls.h"

/* What the probe made of one stall. */
struct sighting {
	/* How often it happened, from 0 to 1; NAN if it was not probed. */
	double share;
	char *evidence;
};

/* Reads the host's settings, and changes none. @sighting may be NULL. */
void stall_examine(const struct stall *stall, const struct sighting *sighting,
		   struct finding *finding);

/* Whether the kernel has the stall's switch, and that is all that is amiss. */
bool stall_needs_only_switch(const struct stall *stall);

#endif
