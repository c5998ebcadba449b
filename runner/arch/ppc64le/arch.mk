# SPDX-License-Identifier: GPL-2.0-only
RUNNER_TRIPLET := powerpc64le-linux-gnu
GUEST_ARCH_CFLAGS := -msoft-float -mno-altivec -mno-vsx
