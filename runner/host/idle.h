/* SPDX-License-Identifier: GPL-2.0-only */
/* Idle page tracking, for one page frame at a time. */
#ifndef RUNNER_HOST_IDLE_H
#define RUNNER_HOST_IDLE_H

#include "runner/harness/util.h"

bool idle_usable(void);
/* Returns the descriptor that the others take. */
int idle_open(void);

/* Clear the frame's accessed bits, KVM's too, and mark it idle. */
int idle_mark(int fd, uint64_t pfn);
/*
 * Whether it has gone unused since. The kernel moves the accessed bits into the
 * idle flag, so a frame that was used reads so until it is marked again.
 */
int idle_test(int fd, uint64_t pfn, bool *idle);

#endif
