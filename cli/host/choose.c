// SPDX-License-Identifier: GPL-2.0-only
/* The VM that the user means. */
#include "cli/host/choose.h"

#include <string.h>

#include "cli/host/files.h"
#include "cli/util/text.h"

static bool is_wanted(const struct vm *vm, const char *wanted)
{
	AUTO_FREE char *pid = xasprintf("%d", vm->pid);
	AUTO_FREE char *proxmox_id = xasprintf("%u", vm->proxmox_id);
	AUTO_FREE char *name = NULL;

	if (!wanted)
		return true;
	name = text_escape(wanted);
	return !strcmp(name, vm->name) || !strcmp(name, pid) ||
	       !strcmp(name, vm->id) ||
	       (vm->proxmox_id && !strcmp(name, proxmox_id));
}

enum status vm_report_absence(const struct vm_list *list, const char *wanted)
{
	if (wanted)
		report(0, "found no VM with the name or pid '%s'", wanted);
	else
		report(0, "found no VM");

	for (size_t i = 0; i < list->nr; i++) {
		const struct vm *vm = &list->vms[i];

		if (vm->name_err) {
			AUTO_FREE char *why =
				host_explain("its name", -vm->name_err);

			hint("it may be pid %d: %s", vm->pid, why);
			return STATUS_UNKNOWN;
		}
	}
	if (!list->complete) {
		hint("%s", list->no_debugfs);
		return STATUS_UNKNOWN;
	}
	hint("'unstall top --once' lists them");
	return STATUS_FAILED;
}

enum status vm_choose(const struct vm_list *list, const char *wanted,
		      const struct vm **vm)
{
	AUTO_FREE char *matches = NULL;
	size_t nr = 0;

	for (size_t i = 0; i < list->nr; i++) {
		if (!is_wanted(&list->vms[i], wanted))
			continue;
		*vm = &list->vms[i];
		append(&matches, ", ", "%s (%s)", (*vm)->name, (*vm)->id);
		nr++;
	}
	if (nr == 1)
		return STATUS_OK;
	if (!nr)
		return vm_report_absence(list, wanted);

	report(0, "which VM? %s", matches);
	return STATUS_MISUSE;
}
