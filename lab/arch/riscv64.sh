# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034
karch=riscv
triplet=riscv64-linux-gnu
image=arch/riscv/boot/Image
