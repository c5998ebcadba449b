/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_FINDING_H
#define UNSTALL_FINDING_H

#include "cli/util/util.h"

enum state {
	STATE_EXPOSED,
	STATE_FIXED,
	STATE_NOT_APPLICABLE,
	STATE_UNKNOWN,
};

struct finding {
	enum state state;
	bool probed;
	char *evidence;
	/* NULL unless there is a workaround that would change the state. */
	char *workaround, *cost, *undo;
};

void finding_destroy(struct finding *finding);

/* Each of these adds a clause to the evidence. The first keeps the state. */
#define remark(finding, ...) append(&(finding)->evidence, "; ", __VA_ARGS__)
#define conclude(finding, verdict, ...) \
	((finding)->state = (verdict), remark(finding, __VA_ARGS__))

/* Unknown, for the reason in errno, unless it is exposed for another. */
void doubt_unreadable(struct finding *finding, const char *path);

/*
 * These read a setting, and doubt if they cannot make it out. They then return
 * NULL or 0, as they do for a setting that this kernel does not have.
 */
char *setting_text(struct finding *finding, const char *path);
uint64_t setting_number(struct finding *finding, const char *path);
/* Of "always [madvise] never", the word in brackets. */
char *setting_mode(struct finding *finding, const char *path);

/* The line "@key: N kB" of meminfo or a process's status, or 0 without one. */
uint64_t field_kib(const char *text, const char *key);
/* The same of /proc/meminfo, with doubt if that cannot be read. */
uint64_t meminfo_kib(struct finding *finding, const char *key);

bool arch_is(const char *name);
bool boots_with(const char *argument);

#endif
