/* SPDX-License-Identifier: GPL-2.0-only */
/* The BPF program's tables, which the command maps into its own memory. */
#ifndef UNSTALL_TABLES_H
#define UNSTALL_TABLES_H

#ifndef __bpf__
#include <linux/types.h>
#endif

enum cause {
	/* These invalidate memory. */
	CAUSE_RECLAIM,
	CAUSE_KSM,
	CAUSE_NUMA,
	CAUSE_MIGRATION,
	CAUSE_COLLAPSE,
	CAUSE_SPLIT,
	CAUSE_PROTECT,
	CAUSE_DISCARD,
	CAUSE_OTHER,
	CAUSE_UNKNOWN,
	NR_INVALIDATION_CAUSES,

	/* These only cost time. */
	CAUSE_SWAP_IN = NR_INVALIDATION_CAUSES,
	CAUSE_FIRST_TOUCH,
	CAUSE_COPY_ON_WRITE,
	CAUSE_USERFAULTFD,
	CAUSE_DIRTY_LOG,
	CAUSE_MEMSLOT,
	CAUSE_CPU_WAIT,
	NR_CAUSES
};

/* Stalls are counted by length: below 10 us, 100 us, ..., 1 s, and the rest. */
#define NR_LENGTHS 7
#define SHORTEST_LENGTH_NS 10000

/*
 * The program takes a slot on first sight of a thread or process, and the
 * command zeroes it when that has gone.
 */
#define VCPU_SLOT_BITS 13
#define VM_SLOT_BITS 11
#define NR_VCPU_SLOTS (1 << VCPU_SLOT_BITS)
#define NR_VM_SLOTS (1 << VM_SLOT_BITS)

/* Guest addresses wrap around after 4 GiB of regions. */
#define REGION_SHIFT 21
#define NR_REGIONS 2048

#define NR_LANDMARKS 128

struct vcpu_sums {
	__u64 faults;
	/* Time lost to pages that the host had all along, and all other time. */
	__u64 refault_ns[NR_CAUSES], other_ns[NR_CAUSES];
	__u64 nr_by_length[NR_LENGTHS];
};

struct vcpu_slot {
	__u32 tid, pid;
	struct vcpu_sums sums;
	__u64 worst_ns; /* the command resets it */

	/* When the fault in progress began, or 0. */
	__u64 fault_ns;
	/* Since when the guest has waited for asynchronous faults, or 0. */
	__u64 wait_ns;
	/* What the thread ran into during its fault, or CAUSE_UNKNOWN. */
	__u8 met;
	/* The cause of that wait. */
	__u8 cause;

	/* The rest is the program's own. */
	__u8 outside_fault;
	__u32 nr_waits;
	__u64 vcpu, resumed_ns, woken_ns;
	/* The kernel's counts, as the fault began and as the wait did. */
	__u64 minor_faults, major_faults, device_exits, run_delay_ns;
	__u64 wait_signal_exits, wait_run_delay_ns;
};

struct vm_sums {
	__u64 invalidations[NR_INVALIDATION_CAUSES];
	__u64 pages_dropped[NR_INVALIDATION_CAUSES];
	__u64 pages_aged, lock_waits;
	/* Time in KVM for small changes of protection, on a stock x86 kernel. */
	__u64 protect_ns;
};

struct vm_slot {
	__u32 pid;
	__u32 last_cause;
	struct vm_sums sums;
	__u64 acted_ns[NR_CAUSES];
	/* For each region, 1 + the last cause that took mappings from it, or 0. */
	union {
		__u8 marks[NR_REGIONS];
		__u64 mark_words[NR_REGIONS / 8];
	};

	/* The command's own: when it last swept the marks, and which it spared. */
	__u64 swept_ns;
	__u8 old_marks[NR_REGIONS / 8];
};

/* A kernel function whose presence on a stack gives a cause away. */
struct landmark {
	__u64 start, end;
	__u32 cause;
	/* One that is not works for many callers, and yields to one that is. */
	__u32 is_motive;
};

/* A cost that no probe sees. See trip.h. */
struct trip {
	__u64 least_ns, usual_ns;
};

/*
 * All are in one map. A fault needs three slots, and three looks into hash maps
 * would cost it as much as all the rest.
 */
struct tables {
	/* Into the guest and out again, after a fault and after a wait. */
	struct trip round_trip, wake_up;
	/* Events that found no free slot. */
	__u64 lost;
	__u32 page_shift;
	__u32 nr_landmarks;
	struct landmark landmarks[NR_LANDMARKS]; /* in order of address */

	struct vcpu_slot vcpus[NR_VCPU_SLOTS];
	struct vm_slot vms[NR_VM_SLOTS];
};

#endif
