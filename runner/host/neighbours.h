/* SPDX-License-Identifier: GPL-2.0-only */
/* Who else is on this host. The run's own processes and their VMs never count. */
#ifndef RUNNER_HOST_NEIGHBOURS_H
#define RUNNER_HOST_NEIGHBOURS_H

#include <stdbool.h>
#include <sys/types.h>

#define NEIGHBOURS_NAMED 8

enum neighbour_kind {
	NEIGHBOUR_VM,
	NEIGHBOUR_MERGEABLE,
	/* A process that we may not look into, and that could be either. */
	NEIGHBOUR_HIDDEN,
	/* A VM of no process that we see. Its pid is from another namespace. */
	NEIGHBOUR_DISTANT_VM,
};

struct neighbours {
	unsigned int nr;
	struct neighbour {
		enum neighbour_kind kind;
		pid_t pid;
	} first[NEIGHBOURS_NAMED];
};

/* Each returns whether it found any. These two never block on a VMM. */
bool neighbours_find_vms(struct neighbours *found);
/* Only VMs that are certain, while the run's own come and go. */
bool neighbours_find_new_vms(struct neighbours *found);
/* This takes each process's mmap lock, so make sure first that none is a VMM. */
bool neighbours_find_mergeable(struct neighbours *found);

/* Print "unstall: @prefix the VM 'web' (pid 812)" for each. */
void neighbours_report(const struct neighbours *found, const char *prefix);

#endif
