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

int vm_counts_begin(struct vm_counts *counts, pid_t pid)
{
	char pattern[64];
	glob_t found;

	snprintf(pattern, sizeof(pattern), "/sys/kernel/debug/kvm/%d-*", pid);
	if (glob(pattern, 0, NULL, &found)) {
		fail(ENOENT, "there is no %s", pattern);
		hint("KVM's counters need root, and debugfs mounted");
		return -ENOENT;
	}
	snprintf(counts->folder, sizeof(counts->folder), "%s", *found.gl_pathv);
	globfree(&found);
	read_counts(counts);
	return 0;
}

void vm_counts_end(struct vm_counts *counts)
{
	struct vm_counts before = *counts;

	read_counts(counts);
	counts->faults -= before.faults;
	counts->tlb_flushes -= before.tlb_flushes;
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
