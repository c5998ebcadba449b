// SPDX-License-Identifier: GPL-2.0-only
/* Run a function that the host has put in RAM, and keep what it returns. */
#include "runner/guest/guest.h"

void work_call(struct guest_ctl *ctl)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	uint64_t (*function)(void) = (uint64_t (*)(void))ctl->cmd.gpa;

	ctl->result.value = function();
	guest_count(&ctl->result.accesses);
}
