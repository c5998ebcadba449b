// SPDX-License-Identifier: GPL-2.0-only
/* Visit pages in order: populate, read, write, verify and time them. */
#include "runner/guest/guest.h"

/*
 * A write is a plain store. An emulated read-modify-write faults first for the
 * read, which maps the zero page and defeats THP.
 */
static void visit_page(struct guest_ctl *ctl, const struct guest_cmd *cmd,
		       uint64_t index)
{
	uint64_t gpa = cmd->gpa + index * cmd->page_size;
	uint64_t id = cmd->id + index;
	uint64_t stamp = page_stamp(id, cmd->generation);
	uint64_t start = 0, seen = 0, wrong = 0;
	volatile uint64_t *page = guest_ptr(gpa);
	uint32_t expect = cmd->expect;

	if (cmd->flags & SWEEP_TIMED)
		start = guest_clock();
	if (cmd->flags & SWEEP_READ) {
		seen = *page;
		if (cmd->flags & SWEEP_BODY)
			wrong = page_check_body(page, cmd->page_size, id);
	}
	if (cmd->flags & SWEEP_WRITE) {
		*page = stamp;
		if (cmd->flags & SWEEP_BODY)
			page_fill_body(page, cmd->page_size, id);
	}
	if (cmd->flags & SWEEP_TIMED)
		hist_add(&ctl->hist, guest_clock() - start);

	if (cmd->flags & SWEEP_READ) {
		if (cmd->flags & SWEEP_ANY_GENERATION)
			expect = stamp_generation(seen);
		wrong += bytes_differing(seen, page_stamp(id, expect));
		guest_note_wrong(ctl, gpa, wrong);
	}
	guest_count(&ctl->result.accesses);
}

void work_sweep(struct guest_ctl *ctl)
{
	struct guest_cmd *cmd = &ctl->cmd;

	do {
		for (uint64_t i = 0; i < cmd->nr_pages; i += cmd->step)
			visit_page(ctl, cmd, i);
		if (cmd->flags & SWEEP_WRITE)
			cmd->expect = cmd->generation;
		guest_count(&ctl->result.passes);
	} while ((cmd->flags & SWEEP_LOOP) && !guest_should_stop(ctl));
}
