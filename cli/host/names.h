/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_NAMES_H
#define UNSTALL_NAMES_H

#include "cli/host/vms.h"

/* Sets the name and VMM of @vm from its process, or returns -errno. */
int names_look_up(struct vm *vm);

/* Forgets the processes that were not looked up since the last call. */
void names_prune(void);

/*
 * Leaves the names for later runs, which may find a VMM stuck from the start.
 * Does nothing without the right to. Reports any other error.
 */
int names_save(void);

#endif
