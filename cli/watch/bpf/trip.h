/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A fault also costs the way out of the guest and back in, which no probe sees.
 * That is all that lies between two faults in a row, so the gaps between faults
 * measure it. This is plain C, so that it can be tested anywhere.
 *
 * The shortest gap ever seen would not do: it had every cache warm, and only falls
 * as the watch goes on. So this follows the mean of the lowest cluster of gaps. One
 * that is twice as long has the guest's own work in it, and is left out.
 */
#ifndef UNSTALL_TRIP_H
#define UNSTALL_TRIP_H

#include "cli/watch/bpf/tables.h"

#define TRIP_CLUSTER_WIDTH 2
/* The mean is of about so many gaps. */
#define TRIP_MEMORY 8

/*
 * The mean is free to move up to this far above the shortest gap. So a spell of quick
 * retries cannot hold it down, nor gaps with ever more work in them lead it away.
 */
#define TRIP_MOST_PER_LEAST 4
/* Longer gaps teach nothing. A host may have yet to see two faults in a row. */
#define TRIP_MOST_PER_FAULT 16
/* A fault can be slow for reasons of its own, but even a nested host exits sooner. */
#define TRIP_MOST_NS 25000
#define WAKE_UP_MOST_PER_TRIP 32

static inline __u64 shorter(__u64 a_ns, __u64 b_ns)
{
	return a_ns < b_ns ? a_ns : b_ns;
}

static inline void trip_learn(struct trip *trip, __u64 gap_ns)
{
	__u64 least_ns = shorter(trip->least_ns, gap_ns);
	__u64 most_ns = least_ns * TRIP_MOST_PER_LEAST;
	__u64 ns = trip->usual_ns ?: gap_ns;

	if (gap_ns >= most_ns && gap_ns >= ns * TRIP_CLUSTER_WIDTH)
		return;
	ns = (ns * (TRIP_MEMORY - 1) + gap_ns) / TRIP_MEMORY;
	trip->least_ns = least_ns;
	trip->usual_ns = shorter(ns, most_ns);
}

/* From a fault that took @fault_ns, and began @gap_ns after the vCPU went on. */
static inline void learn_trips(struct tables *tables,
			       const struct vcpu_slot *slot, __u64 gap_ns,
			       __u64 fault_ns)
{
	struct trip *round_trip = &tables->round_trip;

	if (slot->resumed_ns == slot->woken_ns) {
		if (gap_ns < round_trip->usual_ns * WAKE_UP_MOST_PER_TRIP)
			trip_learn(&tables->wake_up, gap_ns);
	} else if (gap_ns < TRIP_MOST_NS &&
		   gap_ns < fault_ns * TRIP_MOST_PER_FAULT) {
		trip_learn(round_trip, gap_ns);
	}
}

/* The part of a gap that the guest lost. */
static inline __u64 trip_cost(const struct trip *trip, __u64 gap_ns)
{
	return gap_ns < trip->usual_ns * TRIP_CLUSTER_WIDTH ? gap_ns :
							      trip->usual_ns;
}

#endif
