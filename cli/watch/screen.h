/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_SCREEN_H
#define UNSTALL_SCREEN_H

#include "cli/host/vms.h"
#include "cli/watch/monitor.h"
#include "cli/watch/view.h"

/* Runs the live view until it is told to stop. @only may be NULL, for all VMs. */
enum status screen_run(struct monitor *monitor, const struct sort_key *key,
		       const struct vm *only);

#endif
