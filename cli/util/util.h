/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_UTIL_H
#define UNSTALL_UTIL_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ARRAY_SIZE(a) (sizeof(a) / sizeof((a)[0]))
#define PRINTF_LIKE(n) __attribute__((format(printf, n, (n) + 1)))

#define NSEC_PER_SEC 1000000000ULL

/* Frees the variable when it goes out of scope. */
#define AUTO_FREE __attribute__((cleanup(free_indirect)))
void free_indirect(void *pointer);

__attribute__((noreturn)) void out_of_memory(void);

/*
 * Exits if errno is ENOMEM. Call it after a failure that would otherwise be taken
 * for the end of a file, say, or for a process that has gone.
 */
void exit_if_out_of_memory(void);

/* These do not return when memory runs out. */
void *allocated(void *memory);
void *xmalloc(size_t size);
void *xcalloc(size_t nr, size_t size);
void *xreallocarray(void *old, size_t nr, size_t size);
/* Makes room for element @nr of an array that only ever grew this way. */
void *xgrow(void *array, size_t nr, size_t size);
char *xstrdup(const char *text);
PRINTF_LIKE(1) char *xasprintf(const char *format, ...);
char *xvasprintf(const char *format, va_list args);

/* Appends to *@text, which may be NULL, after @separator unless it is first. */
PRINTF_LIKE(3)
void append(char **text, const char *separator, const char *format, ...);

/* For qsort(). */
int compare_doubles(const void *a, const void *b);

/* Returns the first error that standard output has had. main() reports it. */
int stdout_flush(void);

/* Prints "unstall: MESSAGE", made safe for a terminal, and returns @err. */
PRINTF_LIKE(2) int report(int err, const char *format, ...);
PRINTF_LIKE(1) void hint(const char *format, ...);

uint64_t now_ns(void);
void sleep_until(uint64_t ns);

#endif
