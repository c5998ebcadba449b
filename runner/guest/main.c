// SPDX-License-Identifier: GPL-2.0-only
/* The guest's command loop. */
#include "runner/guest/guest.h"

static void run_workload(struct guest_ctl *ctl)
{
	switch (ctl->cmd.work) {
#define WORKLOAD(name, function) \
	case WORK_##name:        \
		function(ctl);   \
		break;
#include "runner/guest/workloads.h"
#undef WORKLOAD
	default:
		__builtin_trap();
	}
}

void guest_main(struct guest_ctl *ctl)
{
	for (;;) {
		uint64_t start = guest_clock();

		run_workload(ctl);
		ctl->result.ticks = guest_clock() - start;
		ctl->done = 1;
		guest_doorbell();
	}
}
