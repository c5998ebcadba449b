/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * This run's changes to the host: noting each in a journal, and putting them
 * back at exit or on a fatal signal. revert.h deals with runs that were killed.
 */
#ifndef RUNNER_HARNESS_UNDO_H
#define RUNNER_HARNESS_UNDO_H

#include <sys/types.h>

#include "lib/journal.h"

/* Catches the fatal signals. A child of fork() undoes nothing. */
void undo_init(void);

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
