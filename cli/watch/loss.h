/* SPDX-License-Identifier: GPL-2.0-only */
/* The time that one VM's vCPUs lose in an interval. */
#ifndef UNSTALL_LOSS_H
#define UNSTALL_LOSS_H

#include "cli/watch/probes.h"

struct loss {
	/* Summed over the vCPUs. Only CAUSE_CPU_WAIT is known without probes. */
	uint64_t lost_ns[NR_CAUSES];
	uint64_t avoidable_ns; /* the part that the series would remove */
	uint64_t avoidable_wait_ns; /* of that, what is CAUSE_CPU_WAIT */
	uint64_t faults, nr_by_length[NR_LENGTHS];
	uint64_t worst_ns;
	size_t nr_vcpus;
	bool knows_cpu_wait;
	bool paused;
};

/* A VM's vCPU threads, as the interval began. It starts out zeroed. */
struct vcpus {
	struct vcpu *all;
	size_t nr, nr_made;
	uint64_t listed_ns, measured_ns;
};

/* Ends an interval and begins the next. @probes, if any, have just been read. */
void loss_measure(struct loss *loss, struct vcpus *vcpus, pid_t pid,
		  const struct probes *probes);
void vcpus_destroy(struct vcpus *vcpus);

/* The series would spare other threads @spared_ns of the host's @busy_ns. */
void loss_spare_rivals(struct loss *loss, uint64_t spared_ns, uint64_t busy_ns);

/* Turns a sum of @loss into seconds for each vCPU. */
double loss_per_vcpu(const struct loss *loss, uint64_t ns);

#endif
