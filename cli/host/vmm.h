/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_VMM_H
#define UNSTALL_VMM_H

#include <stdbool.h>
#include <stddef.h>

/*
 * @cmdline is as in /proc: @size bytes of arguments, each ended by a NUL, with
 * one more NUL after them.
 */

/* "qemu", "firecracker", ..., or NULL for a program that we do not know. */
const char *vmm_kind(const char *cmdline, size_t size);

/* The string that vmm_kind() returns for @name, which lasts; or NULL. */
const char *vmm_kind_named(const char *name);

/* Whether a kind, which may be NULL, is QEMU under any manager. */
bool vmm_is_qemu(const char *kind);

/* Whether /proc/PID/comm is that of a VMM that we know. */
bool vmm_has_comm(const char *comm);

/* The number by which Proxmox knows the VM, or 0. */
unsigned int vmm_proxmox_id(const char *cmdline, size_t size);

/* The VM's name, not yet escaped, or NULL if the arguments give none. */
char *vmm_vm_name(const char *cmdline, size_t size);

#endif
