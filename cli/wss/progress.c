// SPDX-License-Identifier: GPL-2.0-only
/* Tells someone at a terminal what a long measurement is doing. */
#include "cli/wss/progress.h"

#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#define REFRESH_NS (NSEC_PER_SEC / 5)
#define ERASE_LINE "\r\033[K"

static uint64_t next_ns;
static bool shown;

/* A job in the background must not write over its shell's prompt. */
static bool is_watched(void)
{
	return tcgetpgrp(STDERR_FILENO) == getpgrp();
}

void progress_show(const char *format, ...)
{
	AUTO_FREE char *line = NULL;
	va_list args;

	if (now_ns() < next_ns)
		return;
	next_ns = now_ns() + REFRESH_NS;
	if (!is_watched())
		return;

	va_start(args, format);
	line = xvasprintf(format, args);
	va_end(args);
	fprintf(stderr, ERASE_LINE "%s", line);
	shown = true;
}

void progress_clear(void)
{
	if (shown)
		fputs(ERASE_LINE, stderr);
	shown = false;
}

void progress_show_window(uint64_t end_ns)
{
	uint64_t ns = now_ns();

	if (ns < end_ns)
		progress_show("watching: %ju s left",
			      (uintmax_t)howmany(end_ns - ns, NSEC_PER_SEC));
	else
		progress_show("counting");
}

void progress_wait(uint64_t end_ns)
{
	while (isatty(STDERR_FILENO) && now_ns() < end_ns) {
		progress_show_window(end_ns);
		sleep_until(MIN(next_ns, end_ns));
	}
	sleep_until(end_ns);
}
