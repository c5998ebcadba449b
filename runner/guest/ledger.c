// SPDX-License-Identifier: GPL-2.0-only
/*
 * Play at random pages of the ledger at gpa, as player id, until told to stop
 * or a word is wrong. arg[0] is the seed. If arg[1] is not 0, the zones lie
 * there, one every arg[2] bytes, and not where the ledger says.
 */
#include "runner/guest/ledger.h"

#include "runner/guest/guest.h"

/* Faults are slow, so most visits go where the host is about to strike. */
static uint64_t pick_page(struct ledger *ledger, uint64_t *random)
{
	uint64_t total = (uint64_t)ledger->nr_zones * ledger->nr_pages;
	uint64_t thread = ledger_random(random, ledger->nr_focus);

	if (!ledger_random(random, 8))
		return ledger_random(random, total);
	return (ledger_get(ledger->focus[thread]) +
		ledger_random(random, LEDGER_FOCUS)) %
	       total;
}

void work_ledger(struct guest_ctl *ctl)
{
	const struct guest_cmd *cmd = &ctl->cmd;
	struct ledger *ledger = (void *)guest_ptr(cmd->gpa);
	struct ledger_visit visit = { .ledger = ledger, .player = cmd->id };
	uint64_t gpa, random = cmd->arg[0];

	while (!guest_should_stop(ctl)) {
		uint64_t page = pick_page(ledger, &random);

		visit.zone = page / ledger->nr_pages;
		visit.page = page % ledger->nr_pages;
		if (cmd->arg[1])
			gpa = cmd->arg[1] + visit.zone * cmd->arg[2];
		else
			gpa = ledger_get(ledger->zones[visit.zone].gpa);
		visit.words = guest_ptr(gpa + ledger->offsets[visit.page]);
		if (!ledger_play(&visit, &random))
			return;
		guest_count(&ctl->result.accesses);
	}
}
