/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Putting the host back as it was: at exit, on a fatal signal, or from the
 * journal of a run that was killed outright.
 */
#ifndef RUNNER_HARNESS_UNDO_H
#define RUNNER_HARNESS_UNDO_H

#include <sys/types.h>

#include "lib/journal.h"

/* What a revert function returns if there was something for it to do. */
#define REVERTED 1

/* Catches the fatal signals. A child of fork() undoes nothing. */
void undo_init(void);

/* Undo what dead runs have left, and name each thing. */
int undo_dead_runs(void);

/* Become the one host-wide run, or say which other is. */
int undo_claim_host(void);
bool undo_has_host(void);

/*
 * Note a change in the journal, make it, then call undo_commit() with the value
 * that it left. No undoing comes in between. A path keeps its first @original,
 * however often it changes.
 */
int undo_begin(const char *kind, const char *path, const char *original);
void undo_commit(const char *value);
/* All three steps for a new folder. One that exists is not ours, and an error. */
int undo_mkdir(const char *kind, const char *path, mode_t mode);

/* Undo the change to @path now, if there is one. */
void undo_one(const char *path);
/* Latest first, and give up the claim. Fails if something stays changed. */
int undo_all(void);
/*
 * The same, once, for a thread that is about to end the process. Any other then
 * blocks before it changes anything. SIGALRM ends the process if this hangs.
 */
void undo_for_good(void);

#endif
