/* SPDX-License-Identifier: GPL-2.0-only */
/* The small text files of sysfs, procfs, debugfs and cgroupfs. */
#ifndef RUNNER_HOST_KNOB_H
#define RUNNER_HOST_KNOB_H

#include "runner/harness/util.h"

#define MEMINFO "/proc/meminfo"

/* Quiet. The text loses its final newline, and is cut to fit. */
int knob_read(const char *path, char *text, size_t size);
/* Quiet. Decimal, or hexadecimal after 0x. */
int knob_read_u64(const char *path, uint64_t *value);
/* Quiet. From the line "KEY VALUE" or "KEY: VALUE kB", the latter in bytes. */
int knob_read_field(const char *path, const char *key, uint64_t *value);
bool knob_contains(const char *path, const char *needle);
/* Quiet. For a line that a kernel lacks only if it has none of the thing. */
uint64_t meminfo_or_zero(const char *key);
/* Quiet. A line of /proc/vmstat, or NAN. */
double vmstat(const char *name);

/*
 * Both refuse a file that is not the run's own, unless the run has claimed it:
 * see host_wide.h.
 */

/* For commands: nothing is restored. Quiet, but for that refusal. */
int knob_write(const char *path, const char *text);
/*
 * Change a setting until the run ends, however it ends. Understands the
 * "always [madvise] never" form.
 */
int knob_set(const char *path, const char *fmt, ...) PRINTF_LIKE(2, 3);

/* For revert.c. A value that someone has set since is theirs, and stays. */
struct journal_entry;
int knob_revert(const struct journal_entry *entry);

#endif
