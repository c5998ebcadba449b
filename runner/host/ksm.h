/* SPDX-License-Identifier: GPL-2.0-only */
/* Kernel samepage merging. */
#ifndef RUNNER_HOST_KSM_H
#define RUNNER_HOST_KSM_H

#include "runner/host/memory.h"

#define KSM_DIR "/sys/kernel/mm/ksm"

/* Whether KSM exists and may be controlled. */
bool ksm_usable(void);

/* MADV_MERGEABLE, with the error reported. */
int ksm_offer(void *hva, uint64_t size);

/*
 * Run ksmd flat out until it has seen every mergeable page often enough to
 * merge it, then stop it. Some memory must be mergeable, or it times out.
 */
int ksm_merge(void);
/* Offer both, and merge the @nr_pages of @ram that have a copy in @twins. */
int ksm_merge_twins(const struct memory *ram, const struct memory *twins,
		    uint64_t nr_pages);
/* Leave ksmd running at the kernel's default pace, until the run ends. */
int ksm_start(void);

/* Quiet. The host's total, or NAN. */
double ksm_pages_scanned(void);

#endif
