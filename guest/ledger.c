// SPDX-License-Identifier: GPL-2.0-only
/*
 * Play at random pages of the ledger at gpa, as player id, until told to stop
 * or a word is wrong. arg[0] is the seed. If arg[1] is not 0, the zones lie
 * there, one every arg[2] bytes, and not where the ledger says.
 */
#include "guest/ledger.h"

#include "guest/guest.h"

void work_ledger(struct guest_ctl *ctl)
{
	const struct guest_cmd *cmd = &ctl->cmd;
	struct ledger *ledger = (void *)guest_ptr(cmd->gpa);
	struct ledger_visit visit = { .ledger = ledger, .player = cmd->id };
	uint64_t gpa, random = cmd->arg[0];

	while (!guest_should_stop(ctl)) {
		visit.zone = ledger_random(&random, ledger->nr_zones);
		visit.page = ledger_random(&random, ledger->nr_pages);
		gpa = cmd->arg[1] ? cmd->arg[1] + visit.zone * cmd->arg[2] :
				    ledger_get(ledger->zones[visit.zone].gpa);
		visit.words = guest_ptr(gpa + visit.page * ledger->stride);
		if (!ledger_play(&visit, &random))
			return;
		guest_count(&ctl->result.accesses);
	}
}
