/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The host record, with which every result is labelled. Its switches must be
 * the host's own or this run's, and must hold from start to end.
 */
#ifndef RUNNER_HARNESS_LABEL_H
#define RUNNER_HARNESS_LABEL_H

/* Fails if another run, live or dead, has a switch set. */
int label_take(void);
void label_record(void);
/* Before undo_all(). Fails if a switch has been set since label_take(). */
int label_verify(void);

/* For a scenario that flips switches itself, or that measures nothing. */
void label_waive(void);

#endif
