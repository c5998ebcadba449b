/* SPDX-License-Identifier: GPL-2.0-only */
/* Asking the kernel which of 64 pages a guest has used. */
#ifndef RUNNER_SELFTESTS_AGING_USED_PAGES_H
#define RUNNER_SELFTESTS_AGING_USED_PAGES_H

#include "runner/vmm/vm.h"

#define WORD_PAGES 64
#define ALL_PAGES UINT64_MAX

enum probe {
	PROBE_BATCH, /* the batched notifier operation, through a test hook */
	PROBE_IDLE, /* the plain callbacks, through idle page tracking */
};

enum probe_action {
	PROBE_TEST,
	PROBE_CLEAR
};

/* By probe, ending with NULL: the choices of a --probe option. */
extern const char *const probe_names[];

/* Quiet. NULL if the probe works here, or else the reason for a skip. */
const char *probe_lack(enum probe probe, const struct vm *vm);

/*
 * Bit N stands for the page N pages after @hva. The answer covers every VM of
 * the process; @vm only lends its hook, to one thread at a time.
 */
int probe_age(enum probe probe, const struct vm *vm, const void *hva,
	      uint64_t candidates, enum probe_action action, uint64_t *young);

#endif
