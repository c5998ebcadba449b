// SPDX-License-Identifier: GPL-2.0-only
#include "runner/guest/listed.h"

#include "runner/guest/guest.h"

void work_probe(struct guest_ctl *ctl)
{
	volatile struct probe_list *list =
		(volatile void *)guest_ptr(ctl->cmd.gpa);

	for (uint64_t i = 0; i < list->nr; i++) {
		if (ctl->cmd.flags & PROBE_WRITE)
			*guest_ptr(list->gpas[i]) = list->values[i];
		else
			list->values[i] = *guest_ptr(list->gpas[i]);
		guest_count(&ctl->result.accesses);
	}
}

void work_bump(struct guest_ctl *ctl)
{
	uint64_t value = ctl->cmd.arg[0];

	do {
		*guest_ptr(ctl->cmd.gpa) = ++value;
		guest_count(&ctl->result.accesses);
	} while (!guest_should_stop(ctl));
	ctl->result.value = value;
}
