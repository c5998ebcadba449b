/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_STALLS_H
#define UNSTALL_STALLS_H

#include <stdbool.h>
#include <stddef.h>

enum state {
	STATE_EXPOSED,
	STATE_FIXED,
	STATE_NOT_APPLICABLE,
	STATE_UNKNOWN,
};

struct finding {
	enum state state;
	char *evidence;
	/* Either may name the present value of a setting. */
	char *workaround, *undo;
	const char *cost;
};

struct stall {
	const char *name, *summary;

	/*
	 * Whether the host does what causes it: exposed, not applicable or
	 * unknown. NULL if any monitor may.
	 */
	void (*applies)(struct finding *finding);
	/* The series' switch, if it has one. */
	const char *switch_path;
	unsigned int switch_bit; /* 0 if it reads Y or N */
	/* Where the series has a fix, as in " x86_64 aarch64 "; NULL: anywhere. */
	const char *arches;
	/* Where a kernel that has the switch does not need it. */
	const char *always;
	/* Concludes, and returns true, if the switch alone does not decide. */
	bool (*overrules)(struct finding *finding);
	/* What else can tell, where the series has no say. */
	void (*without_fix)(struct finding *finding);

	const char *workaround, *cost, *undo;
};

extern const struct stall stalls[];
extern const size_t nr_stalls;

/* Reads the host's settings, and changes none. */
void stall_examine(const struct stall *stall, struct finding *finding);
void finding_destroy(struct finding *finding);

#endif
