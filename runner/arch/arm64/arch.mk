# SPDX-License-Identifier: GPL-2.0-only
RUNNER_TRIPLET := aarch64-linux-gnu
GUEST_ARCH_CFLAGS := -mgeneral-regs-only -mno-outline-atomics \
	-mbranch-protection=none
