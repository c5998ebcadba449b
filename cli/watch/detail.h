/* SPDX-License-Identifier: GPL-2.0-only */
/* unstall top NAME: all about one VM. */
#ifndef UNSTALL_DETAIL_H
#define UNSTALL_DETAIL_H

#include "cli/host/vms.h"
#include "cli/util/json.h"
#include "lib/status.h"

/* As vm_choose(), among the VMs that run now. @vm gets no name. */
enum status detail_choose(const char *wanted, struct vm *vm);

/*
 * Leaves only that VM in @sample, and adds what is read for one VM alone. Returns
 * false if it no longer runs.
 */
bool detail_focus(json_t *sample, const struct vm *vm);

/* The text for such a sample, less its notes. */
char *detail_text(json_t *sample);

#endif
