/* SPDX-License-Identifier: GPL-2.0-only */
/* KVM's counters for another process's VM, from debugfs. They cost nothing. */
#ifndef WORKLOADS_DRIVER_VM_COUNTS_H
#define WORKLOADS_DRIVER_VM_COUNTS_H

#include <stdbool.h>
#include <sys/types.h>

#define VM_COUNTS_MAX 64

/* What a kernel does not count is NAN, or absent. */
struct vm_counts {
	char folder[128];
	double faults, tlb_flushes, exits, irq_exits;
	/* The patched kernel's stage2_stats */
	size_t nr;
	struct {
		char name[48];
		double value;
	} stage2[VM_COUNTS_MAX];
};

/* What a VM did while pages were evicted. It starts zeroed. */
struct eviction_counts {
	double pages, tlb_flushes, exits, irq_exits;
};

/* Quiet. Returns false if the process has no VM that can be seen. */
bool vm_counts_try_begin(struct vm_counts *counts, pid_t pid);
int vm_counts_begin(struct vm_counts *counts, pid_t pid);
/* Turns the reading into the change since. */
void vm_counts_end(struct vm_counts *counts);
/* Adds them to an open sample. */
void vm_counts_record(const struct vm_counts *counts);

/* @counts have ended, and @nr_pages were evicted meanwhile. */
void eviction_counts_add(struct eviction_counts *sum,
			 const struct vm_counts *counts, double nr_pages);
/* Adds them to an open sample, as counts for each page. */
void eviction_counts_record(const struct eviction_counts *sum);

#endif
