/* SPDX-License-Identifier: GPL-2.0-only */
/* Errors, time and arithmetic. */
#ifndef RUNNER_HARNESS_UTIL_H
#define RUNNER_HARNESS_UTIL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "lib/status.h"

#define KIB (1ULL << 10)
#define MIB (1ULL << 20)
#define GIB (1ULL << 30)
#define NSEC_PER_MSEC 1000000ULL
#define NSEC_PER_SEC 1000000000ULL

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define ALIGN_UP(value, unit) (((value) + (unit) - 1) / (unit) * (unit))
#define PRINTF_LIKE(fmt, args) __attribute__((format(printf, fmt, args)))

static inline uint64_t to_kib(uint64_t bytes)
{
	return bytes / KIB;
}

static inline uint64_t to_mib(uint64_t bytes)
{
	return bytes / MIB;
}

/*
 * Functions return 0 or -errno, and report once, where the most is known. So
 * unless its comment says "quiet", a function that fails has said why.
 */

/* Print "unstall: MESSAGE: strerror(errnum)" and return -errnum. */
int fail_errno(int errnum, const char *fmt, ...) PRINTF_LIKE(2, 3);
/* Print "unstall: MESSAGE" and return -errnum. */
int fail(int errnum, const char *fmt, ...) PRINTF_LIKE(2, 3);
/* Likewise for a bad command line: returns -EINVAL, and the exit code is 2. */
int misuse(const char *fmt, ...) PRINTF_LIKE(1, 2);
bool was_misused(void);
/* Print "unstall: MESSAGE" about something that is no failure. */
void notice(const char *fmt, ...) PRINTF_LIKE(1, 2);
void hint(const char *fmt, ...) PRINTF_LIKE(1, 2);

/* The monotonic clock. It counts instructions under `lab/boot --icount`. */
uint64_t now_ns(void);

uint64_t host_page_size(void);

#endif
