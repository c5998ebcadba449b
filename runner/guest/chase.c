// SPDX-License-Identifier: GPL-2.0-only
/*
 * Follow arg[0] links from gpa, or up to the first that is damaged. The value
 * is where to go on from.
 */
#include "runner/guest/chase.h"

#include "runner/guest/guest.h"

void work_chase(struct guest_ctl *ctl)
{
	uint64_t gpa = ctl->cmd.gpa;

	for (uint64_t i = 0; i < ctl->cmd.arg[0]; i++) {
		const volatile struct chase_link *link =
			(const volatile void *)guest_ptr(gpa);
		uint64_t next = link->next;
		uint64_t wrong =
			bytes_differing(link->seal, chase_seal(gpa, next));

		guest_note_wrong(ctl, gpa, wrong);
		if (wrong)
			break;
		guest_count(&ctl->result.accesses);
		gpa = next;
	}
	ctl->result.value = gpa;
}
