/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_CONCERN_H
#define UNSTALL_CONCERN_H

#include "cli/check/inventory.h"

enum priority {
	PRIORITY_HIGH, /* there are signs that it costs a VM time */
	PRIORITY_MEDIUM, /* it will, once the VM uses what it was given */
	PRIORITY_LOW,
};

/* Something about the running VMs that an operator should know. */
struct concern {
	const char *name;
	enum priority priority;
	double share; /* of the VM that it affects; it ranks within a priority */
	json_t *vms; /* their names */
	char *summary, *evidence;
	/* Any of these may be NULL. The advice is for what no command can do. */
	char *command, *cost, *undo, *advice;
};

struct concerns {
	struct concern *list;
	size_t nr;
};

/* The concern lasts until the next is added. It owns all that is put in it. */
struct concern *concerns_add(struct concerns *concerns, const char *name);
void concern_add_vm(struct concern *concern, const struct guest *guest);

/* Destroys @concerns, and returns them as a new array with the worst first. */
json_t *concerns_rank(struct concerns *concerns);

/* A field of /proc/meminfo, in bytes; NAN if it cannot be read. */
double host_memory(const char *key);

#endif
