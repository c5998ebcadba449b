# SPDX-License-Identifier: GPL-2.0-only
RUNNER_TRIPLET := riscv64-linux-gnu
GUEST_ARCH_CFLAGS := -mcmodel=medany -mno-relax
