// SPDX-License-Identifier: GPL-2.0-only
#include "runner/harness/util.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static bool misused;

static void report(const char *prefix, int errnum, const char *fmt,
		   va_list args)
{
	char text[768], line[1024];
	int len;

	vsnprintf(text, sizeof(text), fmt, args);
	/* Messages quote the command line, which must not drive a terminal. */
	for (char *c = text; *c; c++) {
		if (*c < ' ' || *c > '~')
			*c = '?';
	}
	/* Without stdio's lock, for the sake of signal handlers. */
	len = snprintf(line, sizeof(line), "%s: %s%s%s\n", prefix, text,
		       errnum ? ": " : "", errnum ? strerror(errnum) : "");
	if (write(STDERR_FILENO, line, len) < 0)
		return; /* there is nowhere else to say so */
}

int fail_errno(int errnum, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	report("unstall", errnum, fmt, args);
	va_end(args);
	if (errnum)
		return -errnum;
	return -EIO;
}

int fail(int errnum, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	report("unstall", 0, fmt, args);
	va_end(args);
	return -errnum;
}

int misuse(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	report("unstall", 0, fmt, args);
	va_end(args);
	misused = true;
	return -EINVAL;
}

bool was_misused(void)
{
	return misused;
}

void notice(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	report("unstall", 0, fmt, args);
	va_end(args);
}

void hint(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	report("hint", 0, fmt, args);
	va_end(args);
}

uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

uint64_t host_page_size(void)
{
	return sysconf(_SC_PAGESIZE);
}
