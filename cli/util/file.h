/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_FILE_H
#define UNSTALL_FILE_H

#include <stddef.h>

/*
 * Reads all of @fd and adds a NUL. Fails with -EFBIG beyond @limit bytes.
 * Reports nothing.
 */
int file_slurp(int fd, size_t limit, char **data, size_t *size);

/* The functions below take "-" for the standard stream, and report errors. */

/* Reads a file of UTF-8, less any byte order mark. */
int file_read_text(const char *path, size_t limit, char **text);

/* Checks, before a long job, that its output can be written. */
int file_check_writable(const char *path);

/*
 * Readers see the old file or the new one, and a signal leaves no temporary file
 * behind. A symbolic link is followed. A pipe, a device or an open descriptor,
 * such as /dev/stdout, is appended to instead.
 */
int file_replace(const char *path, const char *data, size_t size);

#endif
