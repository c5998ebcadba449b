/* SPDX-License-Identifier: GPL-2.0-only */
/* Whether a run may start on this host, and what it may change there. */
#ifndef RUNNER_HARNESS_ADMISSION_H
#define RUNNER_HARNESS_ADMISSION_H

#include <stdbool.h>

struct admission {
	const char *scenario;
	unsigned int changes; /* of enum host_change: what it cannot do without */
	bool likes_kprobes; /* it uses them where nobody else would pay */
	bool force;
};

/*
 * Puts back what killed runs have left. Then a host-wide run becomes the only
 * one, and unless forced is refused beside other VMs or mergeable processes,
 * and ended if a VM starts later. undo_all() follows in any case.
 */
int admission_request(const struct admission *request);

#endif
