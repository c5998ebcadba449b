/* SPDX-License-Identifier: GPL-2.0-only */
/* What an operator calls another process's VM, for messages. */
#ifndef RUNNER_HOST_VM_NAME_H
#define RUNNER_HOST_VM_NAME_H

#include <sys/types.h>

#include "lib/vm_process.h"

/* Leaves @name as it is if the VMM's command line gives none within a second. */
void vm_name_read(pid_t pid, char name[static VM_NAME_SIZE]);

#endif
