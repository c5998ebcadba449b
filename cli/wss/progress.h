/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_PROGRESS_H
#define UNSTALL_PROGRESS_H

#include "cli/util/util.h"

/* Rewrites a line on standard error, if that is a terminal. It is cheap to call. */
PRINTF_LIKE(1) void progress_show(const char *format, ...);
void progress_clear(void);

/* Shows how much of the window is left. */
void progress_show_window(uint64_t end_ns);

/* Sleeps until the window ends, and counts down meanwhile. */
void progress_wait(uint64_t end_ns);

#endif
