# SPDX-License-Identifier: GPL-2.0-only
RUNNER_TRIPLET := x86_64-linux-gnu
GUEST_ARCH_CFLAGS := -mgeneral-regs-only -mno-red-zone -fcf-protection=none
