# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034
karch=riscv
debian_arch=riscv64
triplet=riscv64-linux-gnu
image=arch/riscv/boot/Image
compiler_packages=(gcc-riscv64-linux-gnu libc6-dev-riscv64-cross)
qemu='qemu-system-riscv64'
qemu_package='qemu-system-riscv'
machine=virt
cpu=rv64,h=true
cmdline='console=ttyS0'
