/* SPDX-License-Identifier: GPL-2.0-only */
/* Taking back the changes that a journal lists. */
#ifndef RUNNER_HARNESS_REVERT_H
#define RUNNER_HARNESS_REVERT_H

#include "runner/harness/journal.h"

/* What a revert function returns if there was something for it to do. */
#define REVERTED 1

/* Returns 0, REVERTED or an error. What fails stays listed, for another try. */
int revert_entry(struct journal *journal, struct journal_entry *entry);
/* For a change that was listed, but then not made. */
void revert_mark_undone(struct journal *journal, struct journal_entry *entry);

/* Take back what dead runs have left, and name each thing. */
int revert_dead_runs(void);

#endif
