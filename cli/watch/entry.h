/* SPDX-License-Identifier: GPL-2.0-only */
/* One VM's entry in a sample, which unstall(8) describes. */
#ifndef UNSTALL_ENTRY_H
#define UNSTALL_ENTRY_H

#include "cli/util/json.h"
#include "cli/watch/blame.h"

/*
 * For a VM that ran from @old to @now. Its tracepoints were followed for
 * @seconds, and @lost says whether the kernel dropped any of their events.
 */
json_t *entry_measured(const struct watched *old, const struct watched *now,
		       double seconds, bool lost);
/* For one that started or exited meanwhile. */
json_t *entry_unmeasured(const struct vm *vm, const char *state,
			 const char *why);

/* Rounded for the reader. */
json_t *json_rate(double rate);
/* @owner is an entry or a sample. A NULL @note adds nothing. */
void add_note(json_t *owner, const char *note);

#endif
