// SPDX-License-Identifier: GPL-2.0-only
/* Read and check the hot pages: arg[0] is the layout, arg[1] all RAM's pages. */
#include "runner/guest/hot.h"

#include "runner/guest/guest.h"

void work_touch_hot(struct guest_ctl *ctl)
{
	const struct guest_cmd *cmd = &ctl->cmd;

	for (uint64_t i = 0; i < cmd->nr_pages; i++) {
		uint64_t gpa = cmd->gpa + i * cmd->page_size;
		uint64_t stamp = page_stamp(cmd->id + i, cmd->expect);

		if (!page_is_hot(cmd->arg[0], cmd->id + i, cmd->arg[1]))
			continue;
		guest_note_wrong(ctl, gpa,
				 bytes_differing(*guest_ptr(gpa), stamp));
		guest_count(&ctl->result.accesses);
	}
}
