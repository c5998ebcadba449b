/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_LIMIT_COMMANDS_H
#define UNSTALL_LIMIT_COMMANDS_H

#include "cli/check/cgroup.h"
#include "cli/host/vms.h"

struct limit {
	const struct vm *vm; /* one that is under it */
	const char *group, *file;
};

/* These return a command for a shell. With no @quota, it lifts the quota. */
char *command_set_memory(const struct limit *limit, uint64_t bytes);
char *command_set_quota(const struct limit *limit, const struct quota *quota);

#endif
