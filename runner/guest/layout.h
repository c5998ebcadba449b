/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The guest's physical address space, for C, assembly and the linker script.
 *
 * The guest maps all of it one to one with 1 GiB pages, so that its own tables
 * never limit the size of a second-stage mapping. Whatever it needs in order
 * to run lies in the system slot, apart from the memory being measured.
 */
#ifndef RUNNER_GUEST_LAYOUT_H
#define RUNNER_GUEST_LAYOUT_H

/* The system slot starts at 0. The architecture owns the first 64 KiB. */
#define GUEST_IMAGE 0x10000
#define GUEST_TABLES 0x40000 /* page tables, up to GUEST_VCPUS */
#define GUEST_VCPUS 0x100000

/* Each vCPU's area holds its struct guest_ctl, and its stack at the top. */
#define GUEST_VCPU_SIZE 0x8000
#define GUEST_MAX_VCPUS 256

/* VM_NESTED_SMALL ends the slot with a directory and 512 tables. */
#define GUEST_SMALL_TABLES_SIZE 0x201000

/* Never backed, for architectures that leave the guest by an MMIO store. */
#define GUEST_DOORBELL 0x30000000

/* Scenarios place their slots from GUEST_RAM up to GUEST_LIMIT. */
#define GUEST_RAM 0x100000000
#define GUEST_LIMIT 0x4000000000

#endif
