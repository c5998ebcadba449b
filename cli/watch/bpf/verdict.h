/* SPDX-License-Identifier: GPL-2.0-only */
/* The cause of one fault. This is plain C, so that it can be tested anywhere. */
#ifndef UNSTALL_FAULT_VERDICT_H
#define UNSTALL_FAULT_VERDICT_H

#include <stdbool.h>

#include "cli/watch/bpf/tables.h"

/* Reading a page back counts as reclaim for as long as the host takes others. */
#define RECLAIM_LASTS_NS 2000000000ULL
/* An invalidation restarts faults on other memory too. */
#define RETRY_LASTS_NS 100000000ULL
/* After this, no mark explains why the host lacks a page, and memslot's lapses. */
#define MARK_LASTS_NS 60000000000ULL

/*
 * Before a bounds check. The verifier does not follow a compiler that drops the
 * check, or tests one copy of a value and indexes with another.
 */
#define HIDE_FROM_COMPILER(value) asm volatile("" : "+r"(value))

struct fault {
	__u64 now_ns;
	__u32 region;
	bool write;
	bool logged; /* its memory slot logs writes */
	bool aged; /* it lacked only the accessed bit */

	/* These are for a fault that needed more of the host than a look. */
	__u8 met;
	bool major; /* it had to wait for the page */
};

static inline bool acted_within(const struct vm_slot *vm,
				const struct fault *fault, __u64 cause,
				__u64 ns)
{
	HIDE_FROM_COMPILER(cause);
	/* Another CPU may have acted since we read the clock. */
	return cause < NR_CAUSES && vm->acted_ns[cause] &&
	       vm->acted_ns[cause] + ns > fault->now_ns;
}

static inline __u32 read_back_cause(const struct vm_slot *vm,
				    const struct fault *fault)
{
	if (acted_within(vm, fault, CAUSE_RECLAIM, RECLAIM_LASTS_NS))
		return CAUSE_RECLAIM;
	return CAUSE_SWAP_IN;
}

/*
 * Whether a copy-on-write should leave its region's mark alone. It maps its one page
 * again at once, while what hit the region lately may have hundreds of faults to come.
 */
static inline bool mark_outlasts_copy(const struct vm_slot *vm,
				      const struct fault *fault)
{
	__u32 marked = vm->marks[fault->region % NR_REGIONS] - 1;

	if (marked == CAUSE_SWAP_IN)
		marked = CAUSE_RECLAIM;
	return acted_within(vm, fault, marked, MARK_LASTS_NS);
}

/* For a page that the host had all along, so that only KVM lacked its mapping. */
static inline __u32 refault_cause(const struct vm_slot *vm,
				  const struct fault *fault)
{
	__u32 mark = vm->marks[fault->region % NR_REGIONS];

	/* A VMM deletes slots as its guest boots, which marks every region. */
	if (mark == 1 + CAUSE_MEMSLOT &&
	    !acted_within(vm, fault, CAUSE_MEMSLOT, MARK_LASTS_NS))
		mark = 0;

	if (fault->logged && (fault->write || !mark))
		return CAUSE_DIRTY_LOG;
	if (fault->aged) {
		if (acted_within(vm, fault, CAUSE_RECLAIM, RECLAIM_LASTS_NS))
			return CAUSE_RECLAIM;
		return CAUSE_OTHER;
	}
	if (mark == 1 + CAUSE_RECLAIM || mark == 1 + CAUSE_SWAP_IN)
		return read_back_cause(vm, fault);
	if (mark)
		return mark - 1;
	if (acted_within(vm, fault, vm->last_cause, RETRY_LASTS_NS))
		return vm->last_cause;
	return CAUSE_UNKNOWN;
}

/*
 * For one that the host had to fault on too. That may bring in its neighbours,
 * whose own faults then look like refaults, so this leaves a mark for them,
 * which marks_sweep() removes.
 */
static inline __u32 host_fault_cause(struct vm_slot *vm,
				     const struct fault *fault)
{
	__u8 *mark = &vm->marks[fault->region % NR_REGIONS];
	__u32 marked = *mark ? *mark - 1 : CAUSE_UNKNOWN;

	if (fault->met == CAUSE_USERFAULTFD) {
		if (!*mark || marked == CAUSE_MEMSLOT)
			*mark = 1 + CAUSE_USERFAULTFD;
		return CAUSE_USERFAULTFD;
	}
	if (fault->major) {
		*mark = 1 + CAUSE_SWAP_IN;
		vm->acted_ns[CAUSE_SWAP_IN] = fault->now_ns;
		return read_back_cause(vm, fault);
	}
	if (fault->met != CAUSE_UNKNOWN)
		return fault->met;

	switch (marked) {
	case CAUSE_RECLAIM:
	case CAUSE_SWAP_IN:
		if (acted_within(vm, fault, CAUSE_RECLAIM, MARK_LASTS_NS) ||
		    acted_within(vm, fault, CAUSE_SWAP_IN, MARK_LASTS_NS))
			return read_back_cause(vm, fault);
		break;
	case CAUSE_DISCARD:
		return marked;
	case CAUSE_NUMA:
	case CAUSE_MIGRATION:
	case CAUSE_PROTECT:
	case CAUSE_SPLIT:
	case CAUSE_COLLAPSE:
	case CAUSE_OTHER:
		if (acted_within(vm, fault, marked, MARK_LASTS_NS))
			return marked;
	}
	if (!*mark || marked == CAUSE_MEMSLOT)
		*mark = 1 + CAUSE_FIRST_TOUCH;
	return CAUSE_FIRST_TOUCH;
}

#endif
