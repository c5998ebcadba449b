/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Memory to be aged: a rig whose VM may come later than its RAM, and a way to
 * make the next access to each page set its accessed bit.
 */
#ifndef RUNNER_HARNESS_AGING_RIG_H
#define RUNNER_HARNESS_AGING_RIG_H

#include "runner/guest/hot.h"
#include "runner/harness/rig.h"

/* Guest addresses that RAM, from GUEST_RAM on, never reaches. */
#define SPARE_GPA (GUEST_LIMIT - 64 * GIB)
#define FLUSH_GPA (GUEST_LIMIT - GIB)

struct subject {
	struct rig *rig; /* its VM is NULL until attached */
	struct memory scratch; /* discarded to flush the TLBs */
};

int subject_create(struct subject *subject, enum backing_type type,
		   uint64_t size);
/* Safe on a zeroed structure, and after subject_create() failed. */
void subject_destroy(struct subject *subject);

/* Create the VM, with all of RAM at GUEST_RAM and an empty set of counters. */
int subject_attach_vm(struct subject *subject, unsigned int nr_vcpus);
/* Create a VM that can be flushed, but has no RAM. */
int subject_create_vm(struct subject *subject, struct vm **vmp,
		      unsigned int nr_vcpus);

/*
 * Fill RAM from the host, as rig_populate() does from the guest, and see to it
 * that every page is on an LRU list.
 */
int subject_fill(struct subject *subject);

/*
 * Aging leaves translations in the TLB, and an access through one sets no
 * accessed bit. An emulator's TLB grows to hold a whole guest. Flush that of
 * @vm, whose first vCPU must be idle, or only the host's if @vm is NULL.
 */
int subject_flush_tlb(struct subject *subject, struct vm *vm);

static inline char *subject_page(const struct subject *subject, uint64_t index)
{
	return subject->rig->ram.hva + index * host_page_size();
}

/* Have the guest read and check the pages for which page_is_hot(). */
int subject_touch_hot(struct subject *subject, enum hot_layout layout);
/* Count the pages of each kind that the host no longer maps. */
int subject_count_absent(const struct subject *subject, enum hot_layout layout,
			 uint64_t *nr_hot, uint64_t *nr_cold);

/* What rig_finish() checks, after reading all of RAM once more. */
int subject_finish(struct subject *subject);

#endif
