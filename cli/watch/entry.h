/* SPDX-License-Identifier: GPL-2.0-only */
/* One VM's entry in a sample, which unstall(8) describes. */
#ifndef UNSTALL_ENTRY_H
#define UNSTALL_ENTRY_H

#include "cli/host/vms.h"
#include "cli/util/json.h"
#include "cli/watch/loss.h"
#include "cli/watch/stats.h"

/* A VM under watch, as an interval ends and the next begins. */
struct watched {
	struct vm vm;
	struct counts counted; /* by the kernel */
	uint64_t counted_ns;
	/* Why some figure cannot be had, or NULL. */
	char *obstacle;

	bool timed; /* the probes are attached, and see its process */
	bool patched; /* the kernel has the series */
	bool knows_causes; /* the probes can tell invalidations apart */
	bool shares_process;
	struct vm_sums probed;
	struct loss loss; /* in the interval that ends */
	uint64_t swapped; /* in bytes, if it is not timed */

	/* These are handed on from one interval to the next. */
	struct vcpus vcpus;
	double lost_seconds[NR_CAUSES]; /* per vCPU */
};

/*
 * For a VM that ran from @old to @now. @lost says whether the probes have missed
 * any events meanwhile.
 */
json_t *entry_measured(const struct watched *old, const struct watched *now,
		       bool lost);
/* For one that started or exited meanwhile. */
json_t *entry_unmeasured(const struct vm *vm, const char *state,
			 const char *why);

bool entry_is_running(json_t *entry);
bool entry_is_timed(json_t *entry);
/* Whether it is timed, or at least its invalidations are counted. */
bool entry_is_measured(json_t *entry);

/* Rounded for the reader. */
json_t *json_rate(double rate);
/* @owner is an entry or a sample. A NULL @note adds nothing. */
void add_note(json_t *owner, const char *note);

#endif
