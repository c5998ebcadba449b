# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034
# Compiled only, by the 64-bit compiler. ARCH=x86 leaves the choice to CONFIG_64BIT.
karch=x86
debian_arch=i386
triplet=x86_64-linux-gnu
compiler_packages=(gcc-x86-64-linux-gnu)
