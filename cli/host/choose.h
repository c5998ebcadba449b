/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_CHOOSE_H
#define UNSTALL_CHOOSE_H

#include "cli/host/vms.h"
#include "lib/status.h"

/*
 * Finds the one VM with that name, pid, Proxmox id or id, or with NULL the only VM.
 * Otherwise reports why not, and returns STATUS_MISUSE if there are several.
 */
enum status vm_choose(const struct vm_list *list, const char *wanted,
		      const struct vm **vm);

/* Says that @list has no such VM, and whether that is certain. */
enum status vm_report_absence(const struct vm_list *list, const char *wanted);

#endif
