/* SPDX-License-Identifier: GPL-2.0-only */
/* The registers of an arm64 vCPU, and its table entries. */
#ifndef RUNNER_ARCH_ARM64_VMM_REGS_H
#define RUNNER_ARCH_ARM64_VMM_REGS_H

#include <linux/kvm.h>

#define CORE_REG(field)                                        \
	(KVM_REG_ARM64 | KVM_REG_SIZE_U64 | KVM_REG_ARM_CORE | \
	 KVM_REG_ARM_CORE_REG(field))
#define SCTLR_EL1 ARM64_SYS_REG(3, 0, 1, 0, 0)
#define TTBR0_EL1 ARM64_SYS_REG(3, 0, 2, 0, 0)
#define TCR_EL1 ARM64_SYS_REG(3, 0, 2, 0, 2)
#define MAIR_EL1 ARM64_SYS_REG(3, 0, 10, 2, 0)
#define SCTLR_EL2 ARM64_SYS_REG(3, 4, 1, 0, 0)
#define HCR_EL2 ARM64_SYS_REG(3, 4, 1, 1, 0)
#define TTBR0_EL2 ARM64_SYS_REG(3, 4, 2, 0, 0)
#define TCR_EL2 ARM64_SYS_REG(3, 4, 2, 0, 2)
#define VTTBR_EL2 ARM64_SYS_REG(3, 4, 2, 1, 0)
#define VTCR_EL2 ARM64_SYS_REG(3, 4, 2, 1, 2)
#define MAIR_EL2 ARM64_SYS_REG(3, 4, 10, 2, 0)

/* 39 bits of address in 4K granules: the root table holds 1 GiB blocks. */
#define TCR_T0SZ_39_BITS 25ULL
#define TCR_CACHED_WALKS (1ULL << 8 | 1ULL << 10 | 3ULL << 12)

/* Valid, inner shareable and accessed. */
#define PTE_BLOCK (1ULL << 0 | 3ULL << 8 | 1ULL << 10)

#ifndef KVM_ARM_VCPU_HAS_EL2
#define KVM_ARM_VCPU_HAS_EL2 7
#endif

#endif
