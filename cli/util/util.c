// SPDX-License-Identifier: GPL-2.0-only
/* Memory, messages and the clock. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "cli/util/text.h"
#include "cli/util/util.h"

void free_indirect(void *pointer)
{
	free(*(void **)pointer);
}

void out_of_memory(void)
{
	fputs("unstall: out of memory\n", stderr);
	exit(EXIT_FAILURE);
}

void exit_if_out_of_memory(void)
{
	if (errno == ENOMEM)
		out_of_memory();
}

void *allocated(void *memory)
{
	if (!memory)
		out_of_memory();
	return memory;
}

void *xmalloc(size_t size)
{
	return allocated(malloc(size ?: 1));
}

void *xcalloc(size_t nr, size_t size)
{
	return allocated(calloc(nr ?: 1, size));
}

void *xreallocarray(void *old, size_t nr, size_t size)
{
	return allocated(reallocarray(old, nr ?: 1, size));
}

void *xgrow(void *array, size_t nr, size_t size)
{
	/* The room doubles, so the array is full only at 0 and the powers of two. */
	if (nr & (nr - 1))
		return array;
	return xreallocarray(array, nr ? 2 * nr : 1, size);
}

char *xstrdup(const char *text)
{
	return allocated(strdup(text));
}

char *xvasprintf(const char *format, va_list args)
{
	char *text;

	if (vasprintf(&text, format, args) < 0)
		out_of_memory();
	return text;
}

char *xasprintf(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = xvasprintf(format, args);
	va_end(args);
	return text;
}

void append(char **text, const char *separator, const char *format, ...)
{
	char *head = *text, *tail;
	va_list args;

	va_start(args, format);
	tail = xvasprintf(format, args);
	va_end(args);

	if (!head) {
		*text = tail;
		return;
	}
	*text = xasprintf("%s%s%s", head, separator, tail);
	free(head);
	free(tail);
}

int compare_doubles(const void *a, const void *b)
{
	double x = *(const double *)a, y = *(const double *)b;

	if (x < y)
		return -1;
	if (x > y)
		return 1;
	return 0;
}

int stdout_flush(void)
{
	static int err;

	/* After a write that failed, there may be nothing left to flush. */
	if ((fflush(stdout) || ferror(stdout)) && !err)
		err = -(errno ?: EIO);
	return err;
}

static void print_message(const char *prefix, const char *format, va_list args)
{
	AUTO_FREE char *raw = xvasprintf(format, args);
	AUTO_FREE char *safe = text_escape(raw);

	stdout_flush();
	fprintf(stderr, "%s: %s\n", prefix, safe);
}

int report(int err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	print_message("unstall", format, args);
	va_end(args);
	return err;
}

void hint(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	print_message("hint", format, args);
	va_end(args);
}

uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

void sleep_until(uint64_t ns)
{
	struct timespec until = { ns / NSEC_PER_SEC, ns % NSEC_PER_SEC };

	while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) ==
	       EINTR)
		;
}
