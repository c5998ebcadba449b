/* SPDX-License-Identifier: GPL-2.0-only */
/* What /proc shows of the VM in another process. */
#ifndef LIB_VM_PROCESS_H
#define LIB_VM_PROCESS_H

#include <dirent.h>
#include <stdbool.h>
#include <stddef.h>

#define VM_NAME_SIZE 256

/*
 * Whether /proc/PID/fd, open as @fds, has a VM's descriptor: 1, 0, or -errno if
 * we may not look. @likely_fd, which may be NULL, saves a search if it is right.
 */
int fds_hold_vm(DIR *fds, const char *likely_fd);

/*
 * @cmdline is as in /proc: @size bytes of arguments, each ended by a NUL, with
 * one more NUL after them.
 */

/* The value of the last -@name or --@name, after a blank or '='; or NULL. */
const char *cmdline_option(const char *cmdline, size_t size, const char *name);

/*
 * Returns false if the arguments give the VM no name. The name is cut to fit,
 * and is not escaped.
 */
bool cmdline_vm_name(const char *cmdline, size_t size,
		     char name[static VM_NAME_SIZE]);

#endif
