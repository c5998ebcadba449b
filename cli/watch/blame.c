// SPDX-License-Identifier: GPL-2.0-only
/*
 * The notifiers' tracepoints give addresses but no VM, and fire for all of a
 * VMM's memory. The VM is the one whose guest RAM is at that address.
 */
#include <unistd.h>

#include "cli/watch/blame.h"

/* Whether a task can do this only to its own address space. */
static bool is_self_inflicted(enum cause cause)
{
	return cause == CAUSE_PROTECT || cause == CAUSE_DISCARD ||
	       cause == CAUSE_NUMA || cause == CAUSE_OTHER;
}

static bool may_have_hit(const struct watched *watched,
			 const struct event *event, pid_t only)
{
	if (only && watched->vm.pid != only)
		return false;
	if (event->kind == EVENT_FAULT)
		return only;
	return ram_overlap(&watched->ram, event->range);
}

static void charge(struct watched *watched, const struct event *event)
{
	uint64_t pages =
		ram_overlap(&watched->ram, event->range) / getpagesize();
	uint64_t *value = watched->traced.value;

	switch (event->kind) {
	case EVENT_INVALIDATION:
		value[STAT_INVALIDATIONS]++;
		value[STAT_OF_CAUSE(event->cause)]++;
		value[STAT_ZAPPED] += pages;
		break;
	case EVENT_AGING:
		value[STAT_AGED] += pages;
		break;
	case EVENT_LOCK_WAIT:
		value[STAT_LOCK_WAITS]++;
		break;
	default:
		value[STAT_FAULTS]++;
	}
}

void blame(struct watched *vms, size_t nr, const struct event *event)
{
	size_t nr_hit = 0;
	pid_t only = 0;

	if (event->kind == EVENT_FAULT || is_self_inflicted(event->cause))
		for (size_t i = 0; i < nr; i++)
			if (vms[i].vm.pid == event->pid)
				only = event->pid;

	for (size_t i = 0; i < nr; i++)
		if (may_have_hit(&vms[i], event, only))
			nr_hit++;

	for (size_t i = 0; nr_hit && i < nr; i++) {
		if (!may_have_hit(&vms[i], event, only))
			continue;
		if (nr_hit == 1)
			charge(&vms[i], event);
		else
			vms[i].doubtful++;
	}
}
