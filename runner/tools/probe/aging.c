// SPDX-License-Identifier: GPL-2.0-only
/* Does KVM take mmu_lock to age a page? */
#include <string.h>
#include <unistd.h>

#include "runner/harness/host_wide.h"
#include "runner/host/idle.h"
#include "runner/host/pagemap.h"
#include "runner/tools/probe/probe.h"

#define NR_AGED_PAGES 256
#define NR_DISCARDS 16

_Static_assert(2 * NR_AGED_PAGES <= PROBE_MIN_PAGES, "too few pages");

static int mark_idle(struct rig *rig, int fd, struct phase *phase)
{
	uint64_t entries[NR_AGED_PAGES];
	int err = pagemap_read(rig->ram.hva, NR_AGED_PAGES, entries);

	phase_begin(rig, phase, "");
	for (int i = 0; !err && i < NR_AGED_PAGES; i++) {
		uint64_t pfn = entries[i] & PAGEMAP_PFN;

		if (pfn)
			err = idle_mark(fd, pfn);
	}
	phase_end(phase);
	return err;
}

/* The control: every kernel takes the lock to unmap a page. */
static int discard_pages(struct rig *rig, struct phase *phase)
{
	int err = 0;

	phase_begin(rig, phase, "");
	for (uint64_t page = 0; !err && page < NR_DISCARDS; page++)
		err = memory_discard(&rig->ram, page * host_page_size(),
				     host_page_size());
	phase_end(phase);
	return err;
}

static int count_locks(struct rig *rig, int fd, struct outcome *outcome)
{
	const char *how = counters_how(rig->counters, "age_locks");
	struct phase aging, control;
	int err;

	if (!how) {
		if (host_wide_allows(HOST_KPROBES))
			outcome->obstacle =
				"it needs a kprobe, which this kernel refuses";
		else
			outcome->obstacle =
				"it needs a kprobe, which would slow other VMs down";
		return 0;
	}
	err = mark_idle(rig, fd, &aging);
	if (err)
		return err;
	err = discard_pages(rig, &control);
	if (err)
		return err;

	/*
	 * A count of 0 locks means something only if KVM aged the pages, and if
	 * the kprobe sees the lock. It misses one that is inlined or a spinlock.
	 */
	if (!(counts_get(&aging.counts, "age_calls") >= NR_AGED_PAGES / 2.0))
		outcome->obstacle = "KVM was not seen to age the pages";
	else if (strcmp(how, "counter") != 0 &&
		 counts_get(&control.counts, "age_locks") < NR_DISCARDS)
		outcome->obstacle = "this kernel's mmu_lock cannot be traced";
	else
		outcome->value =
			counts_get(&aging.counts, "age_locks") / NR_AGED_PAGES;
	return 0;
}

int probe_aging_lock(struct rig *rig, struct outcome *outcome)
{
	static const char *const names[] = { "age_calls", "age_locks", NULL };
	int err, fd;

	if (!idle_usable()) {
		outcome->obstacle = "it needs idle page tracking, and root";
		return 0;
	}
	err = rig_sweep(rig, SWEEP_WRITE);
	if (err)
		return err;
	err = rig_set_counters(rig, names);
	if (err)
		return err;

	fd = idle_open();
	if (fd < 0)
		return fd;
	err = count_locks(rig, fd, outcome);
	close(fd);
	return err;
}
