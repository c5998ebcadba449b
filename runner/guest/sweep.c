// SPDX-License-Identifier: GPL-2.0-only
/* Visit pages: populate, read, write, verify and time them. */
#include "runner/guest/guest.h"
#include "runner/guest/shuffle.h"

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

static void visit_all(struct guest_ctl *ctl, const struct guest_cmd *cmd)
{
	uint64_t nr_visits = (cmd->nr_pages + cmd->step - 1) / cmd->step;

	for (uint64_t i = 0; i < nr_visits; i++) {
		uint64_t visit = i;

		if (cmd->flags & SWEEP_BACKWARD)
			visit = nr_visits - 1 - i;
		else if (cmd->flags & SWEEP_SHUFFLED)
			visit = shuffle(i, nr_visits);
		visit_page(ctl, cmd, visit * cmd->step);
	}
}

void work_sweep(struct guest_ctl *ctl)
{
	struct guest_cmd *cmd = &ctl->cmd;

	do {
		visit_all(ctl, cmd);
		if (cmd->flags & SWEEP_WRITE)
			cmd->expect = cmd->generation;
		guest_count(&ctl->result.passes);
	} while ((cmd->flags & SWEEP_LOOP) && !guest_should_stop(ctl));
}
