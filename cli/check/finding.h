/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_FINDING_H
#define UNSTALL_FINDING_H

#include "cli/util/json.h"
#include "cli/util/util.h"

#define NO_WORKAROUND "none"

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

const char *state_name(enum state state);

/* These take a stall, or an array of them, as check prints it in JSON. */
bool state_is(json_t *stall, enum state state);
size_t state_count(json_t *verdicts, enum state state);

/* Whether a workaround or its undoing is for a shell, and not prose. */
bool workaround_is_command(const char *text);

/* Each of these adds a clause to the evidence. The first keeps the state. */
#define remark(finding, ...) append(&(finding)->evidence, "; ", __VA_ARGS__)
#define conclude(finding, verdict, ...) \
	((finding)->state = (verdict), remark(finding, __VA_ARGS__))

/* Adds the reason in errno. The state becomes unknown, unless it is exposed. */
void doubt_unreadable(struct finding *finding, const char *path);

/*
 * These read a setting. If it is unreadable or garbled, they act as above and
 * return NULL or 0. A setting that this kernel lacks only gives NULL or 0.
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
