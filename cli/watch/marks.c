// SPDX-License-Identifier: GPL-2.0-only
#include "cli/watch/marks.h"

#include <limits.h>
#include <sys/param.h>

#include "cli/watch/bpf/verdict.h"

/*
 * An invalidation's mark stays true until the guest next uses that memory. These
 * are only a guess that a fault has brought in its neighbours.
 */
static bool lapses(__u8 mark)
{
	return mark == 1 + CAUSE_FIRST_TOUCH || mark == 1 + CAUSE_USERFAULTFD;
}

void marks_sweep(struct vm_slot *vm, uint64_t now_ns)
{
	if (now_ns - vm->swept_ns < MARK_LASTS_NS)
		return;
	vm->swept_ns = now_ns;

	for (int region = 0; region < NR_REGIONS; region++) {
		__u8 *place = &vm->marks[region];
		__u8 mark = __atomic_load_n(place, __ATOMIC_RELAXED);
		bool is_old = isset(vm->old_marks, region);

		clrbit(vm->old_marks, region);
		if (!lapses(mark))
			continue;
		/* An invalidation may be marking the region right now. */
		if (is_old)
			__atomic_compare_exchange_n(place, &mark, 0, false,
						    __ATOMIC_RELAXED,
						    __ATOMIC_RELAXED);
		else
			setbit(vm->old_marks, region);
	}
}
