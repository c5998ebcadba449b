# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034
karch=arm64
debian_arch=arm64
triplet=aarch64-linux-gnu
image=arch/arm64/boot/Image
compiler_packages=(gcc-aarch64-linux-gnu libc6-dev-arm64-cross)
qemu='qemu-system-aarch64'
qemu_package='qemu-system-arm'
machine=virt,virtualization=on,gic-version=3
cpu=neoverse-n1
cmdline='console=ttyAMA0'
has_numa=1
