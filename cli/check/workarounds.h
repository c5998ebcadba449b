/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_WORKAROUNDS_H
#define UNSTALL_WORKAROUNDS_H

#include "cli/check/stalls.h"

/* tests/deep/host-workarounds.bats applies each to each stall that lists it. */
workaround_fn turn_switch_on;
workaround_fn stop_numa_balancing;
workaround_fn unmerge;
workaround_fn stop_ksmtuned_and_unmerge;
workaround_fn lock_guest_ram;

#endif
