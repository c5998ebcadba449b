/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_VMS_H
#define UNSTALL_VMS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define STAT_STATE_FIELD 3
#define STAT_STARTTIME_FIELD 22

struct vm {
	/* Its folder in debugfs, "TID-FD", or failing that its pid. */
	char id[32];
	ino_t folder; /* that folder's inode, or 0 */
	pid_t pid; /* 0 if its process was not found */
	uint64_t started; /* tells a reused pid from the original */
	char *name; /* escaped */
	int name_err; /* -errno if the name only stands in for its own */
	const char *vmm; /* may be NULL */
	unsigned int proxmox_id; /* or 0 */
};

struct vm_list {
	struct vm *vms;
	size_t nr;
	char *no_debugfs; /* why it could not be used, or NULL */
	bool complete; /* false if there may be VMs that we cannot see */
};

/* Does not wait for a VMM that is stuck. */
void vm_list_read(struct vm_list *list);
void vm_list_destroy(struct vm_list *list);

bool vm_same(const struct vm *a, const struct vm *b);

/* Whether its process is still the one that was listed. */
bool vm_alive(const struct vm *vm);

/* Where a field after the name starts in a /proc/PID/stat line, or NULL. */
const char *stat_field(const char *stat, int number);

/* The start time in a /proc/PID/stat line, unless that shows a dead process. */
bool stat_parse_started(const char *stat, uint64_t *started);

#endif
