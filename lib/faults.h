/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * For each architecture, the tracepoint that counts second-stage faults on a
 * kernel without the series' counter, and the filter that it needs.
 *
 * An access to an emulated device is such a fault too, and a tracepoint knows
 * only the address. On arm64 and riscv, QEMU, Firecracker, Cloud Hypervisor and
 * kvmtool put no RAM below 1 GiB, so the filter leaves that part out. Devices
 * above it still count, as do all devices on x86 and powerpc.
 */
#ifndef LIB_FAULTS_H
#define LIB_FAULTS_H

#include <stddef.h>

#define FAULT_FILTER_LOWEST_GPA 0x40000000

#define FAULT_EVENT_X86_64 "kvm/kvm_page_fault"
#define FAULT_FILTER_X86_64 NULL

#define FAULT_EVENT_ARM64 "kvm/kvm_guest_fault"
#define FAULT_FILTER_ARM64 "ipa >= 0x40000000"

/* Guest-page faults of a fetch, a load or a store. htval is the address / 4. */
#define FAULT_EVENT_RISCV64 "kvm/kvm_exit"
#define FAULT_FILTER_RISCV64 \
	"(scause == 20 || scause == 21 || scause == 23) && htval >= 0x10000000"

/* Hypervisor data and instruction storage interrupts. */
#define FAULT_EVENT_PPC64LE "kvm_hv/kvm_guest_exit"
#define FAULT_FILTER_PPC64LE "trap == 0xe00 || trap == 0xe20"

#endif
