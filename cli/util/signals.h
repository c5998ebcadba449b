/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_SIGNALS_H
#define UNSTALL_SIGNALS_H

/*
 * From now on SIGINT, SIGTERM, SIGHUP and SIGPIPE only interrupt system calls
 * and are remembered, so that the command can undo what it has set up.
 */
void signals_defer(void);

/* The same, but SIGALRM ends the command @seconds later, even if it is not done. */
void signals_defer_for(int seconds);

/* The signal that asked us to stop, or 0. */
int signals_pending(void);

/* Stops deferring, and dies of that signal, if any, as a shell expects. */
void signals_deliver(void);

#endif
