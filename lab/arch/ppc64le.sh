# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034
karch=powerpc
triplet=powerpc64le-linux-gnu
image=vmlinux
compiler_packages=(gcc-powerpc64le-linux-gnu libc6-dev-ppc64el-cross)
qemu='qemu-system-ppc64'
qemu_package='qemu-system-ppc'
machine=powernv9
cpu=power9
cmdline='console=hvc0'
page_size=65536
