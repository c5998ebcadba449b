/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_STALLS_H
#define UNSTALL_STALLS_H

#include "cli/check/finding.h"
#include "lib/switches.h"

#define NUMA_BALANCING "/proc/sys/kernel/numa_balancing"

#define MAX_WORKAROUNDS 2

struct stall;

/* Fills in a workaround and returns true, if it would end the stall here. */
typedef bool workaround_fn(const struct stall *stall, struct finding *finding);

struct stall {
	const char *name, *summary;

	/*
	 * Whether the host does what causes it. The finding starts out as not
	 * applicable. NULL if any host may.
	 */
	void (*applies)(struct finding *finding);

	/* The switch of its fix, in lib/switches.c; NULL if there is no fix. */
	const char *switch_name;
	/* Where the series has a fix, as in " x86_64 aarch64 "; NULL: anywhere. */
	const char *arches;
	/* Where only a series that covers every backing has it too. */
	const char *later_arches;
	/* Where a kernel that has the switch does not need it. */
	const char *always;
	/* Concludes, and returns true, if the fix does not cover KVM's mode. */
	bool (*overrules)(struct finding *finding, bool switched_on);
	/* Looks for other evidence, where the series does not apply. */
	void (*without_fix)(struct finding *finding);

	/* What follows from guests that are unlike the probe's. It comes last. */
	void (*other_guests)(struct finding *finding);

	/* The first that would end the stall is the advice. */
	workaround_fn *workarounds[MAX_WORKAROUNDS];
};

extern const struct stall stalls[];
extern const size_t nr_stalls;

/* Whether the running kernel's series has a fix for this architecture. */
bool stall_covers_arch(const struct stall *stall);

#endif
