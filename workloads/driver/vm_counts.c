// SPDX-License-Identifier: GPL-2.0-only
#include "workloads/driver/vm_counts.h"

#include <errno.h>
#include <glob.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runner/harness/record.h"
#include "runner/host/knob.h"

#define VM_FOLDERS "/sys/kernel/debug/kvm/%d-*"

static int read_file(const struct vm_counts *counts, const char *name,
		     char *text, size_t size)
{
	char path[256];

	snprintf(path, sizeof(path), "%s/%s", counts->folder, name);
	return knob_read(path, text, size);
}

static double read_stat(const struct vm_counts *counts, const char *name)
{
	char text[32];

	if (read_file(counts, name, text, sizeof(text)))
		return NAN;
	return strtod(text, NULL);
}

/* Only x86 counts faults and all its flushes on a stock kernel too. */
static void read_counts(struct vm_counts *counts)
{
	char text[4096], *rest = text, *name;

	counts->faults = read_stat(counts, "pf_taken");
	counts->exits = read_stat(counts, "exits");
	counts->irq_exits = read_stat(counts, "irq_exits");
	counts->tlb_flushes = NAN;
	if (!isnan(counts->faults))
		counts->tlb_flushes =
			read_stat(counts, "remote_tlb_flush_requests");

	read_file(counts, "stage2_stats", text, sizeof(text));
	for (counts->nr = 0; counts->nr < VM_COUNTS_MAX; counts->nr++) {
		name = strsep(&rest, " ");
		if (!rest)
			break;
		snprintf(counts->stage2[counts->nr].name,
			 sizeof(counts->stage2->name), "%s", name);
		counts->stage2[counts->nr].value =
			strtod(strsep(&rest, "\n"), NULL);
	}
}

bool vm_counts_try_begin(struct vm_counts *counts, pid_t pid)
{
	char pattern[64];
	glob_t found;

	snprintf(pattern, sizeof(pattern), VM_FOLDERS, pid);
	if (glob(pattern, 0, NULL, &found))
		return false;
	snprintf(counts->folder, sizeof(counts->folder), "%s", *found.gl_pathv);
	globfree(&found);
	read_counts(counts);
	return true;
}

int vm_counts_begin(struct vm_counts *counts, pid_t pid)
{
	if (vm_counts_try_begin(counts, pid))
		return 0;
	fail(ENOENT, "there is no " VM_FOLDERS, pid);
	hint("KVM's counters need root, and debugfs mounted");
	return -ENOENT;
}

void vm_counts_end(struct vm_counts *counts)
{
	struct vm_counts before = *counts;

	read_counts(counts);
	counts->faults -= before.faults;
	counts->tlb_flushes -= before.tlb_flushes;
	counts->exits -= before.exits;
	counts->irq_exits -= before.irq_exits;
	for (size_t i = 0; i < counts->nr; i++)
		counts->stage2[i].value -= before.stage2[i].value;
}

void vm_counts_record(const struct vm_counts *counts)
{
	record_number("faults", counts->faults);
	record_number("tlb_flushes", counts->tlb_flushes);
	for (size_t i = 0; i < counts->nr; i++)
		record_number(counts->stage2[i].name, counts->stage2[i].value);
}

void eviction_counts_add(struct eviction_counts *sum,
			 const struct vm_counts *counts, double nr_pages)
{
	sum->pages += nr_pages;
	sum->tlb_flushes += counts->tlb_flushes;
	sum->exits += counts->exits;
	sum->irq_exits += counts->irq_exits;
}

void eviction_counts_record(const struct eviction_counts *sum)
{
	record_number("evicted_pages", sum->pages);
	record_number("tlb_flushes_per_evicted_page",
		      sum->tlb_flushes / sum->pages);
	record_number("exits_per_evicted_page", sum->exits / sum->pages);
	record_number("irq_exits_per_evicted_page",
		      sum->irq_exits / sum->pages);
}
