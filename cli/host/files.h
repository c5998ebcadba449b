/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_FILES_H
#define UNSTALL_FILES_H

#include <dirent.h>
#include <stdio.h>

#include "cli/util/util.h"

/*
 * Every look at /proc, /sys and /boot goes through here, and so goes under
 * $UNSTALL_ROOT if that is set. Nothing is reported: NULL comes with errno.
 * Some of a process's files can hang: peek.h has the list, and reads them.
 */
#define DEBUGFS_KVM "/sys/kernel/debug/kvm"

PRINTF_LIKE(1) char *host_path(const char *format, ...);
PRINTF_LIKE(2) int host_open(int flags, const char *format, ...);
PRINTF_LIKE(1) FILE *host_fopen(const char *format, ...);
PRINTF_LIKE(1) DIR *host_opendir(const char *format, ...);

/* A small file, less its last newline. */
PRINTF_LIKE(1) char *host_read(const char *format, ...);

bool host_has(const char *path);

/* The architecture, as uname -m names it. */
char *host_arch(void);

/* Why @path gave @err (positive), in an operator's terms. */
char *host_explain(const char *path, int err);

#endif
