// SPDX-License-Identifier: GPL-2.0-only
/* Single accesses, for tests that decide every step themselves. */
#include "runner/guest/guest.h"

void work_load(struct guest_ctl *ctl)
{
	ctl->result.value = *guest_ptr(ctl->cmd.gpa);
	guest_count(&ctl->result.accesses);
}

void work_store(struct guest_ctl *ctl)
{
	*guest_ptr(ctl->cmd.gpa) = ctl->cmd.arg[0];
	guest_count(&ctl->result.accesses);
}
