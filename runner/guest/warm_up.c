// SPDX-License-Identifier: GPL-2.0-only
/* Fault in what the guest itself runs on. arg[0] is the size of the image. */
#include "runner/guest/guest.h"

#define SMALLEST_PAGE 4096

void work_warm_up(struct guest_ctl *ctl)
{
	uint64_t area = (uintptr_t)ctl;

	for (uint64_t at = 0; at < ctl->cmd.arg[0]; at += SMALLEST_PAGE)
		(void)*guest_ptr(GUEST_IMAGE + at);
	for (uint64_t at = 0; at < GUEST_VCPU_SIZE; at += SMALLEST_PAGE) {
		volatile uint64_t *word = guest_ptr(area + at);
		uint64_t value = *word;

		*word = value;
	}
}
