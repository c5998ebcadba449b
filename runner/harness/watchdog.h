/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A deadline for every wait. A guest, a thread or a system call that hangs
 * cannot be unwound, so a thread puts the host back and ends the process.
 */
#ifndef RUNNER_HARNESS_WATCHDOG_H
#define RUNNER_HARNESS_WATCHDOG_H

#include <stdint.h>

/* A @timeout of 0 seconds asks for one that grows with the guest. */
int watchdog_start(uint64_t timeout);

/* Have the thread call @function too. */
void watchdog_each_second(void (*function)(void));
/* If a call of that function is under way, wait until it has returned. */
void watchdog_await_chore(void);

/*
 * The run has advanced. Every record and every finished guest command says so.
 * It counts only in the main thread, and in children forked from there: other
 * threads may be busy for ever while that one is stuck.
 */
void watchdog_feed(void);
/* The same, before a wait that has a limit of its own. */
void watchdog_expect(uint64_t milliseconds);

/* The run has a guest of this size. */
void watchdog_allow_for(uint64_t bytes);
uint64_t watchdog_seconds(void);

#endif
