/* SPDX-License-Identifier: GPL-2.0-only */
/* Putting the host back as it was, at exit and on a fatal signal. */
#ifndef RUNNER_UNDO_H
#define RUNNER_UNDO_H

void undo_init(void);

/*
 * Call @function once when the run ends, latest first. Add it before making
 * the change. It must be async-signal-safe, and @arg must outlive the scenario.
 * A child of fork() undoes nothing.
 */
int undo_add(void (*function)(void *arg), void *arg);
void undo_all(void);

#endif
