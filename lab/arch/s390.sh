# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034
# Compiled only: QEMU does not emulate s390's virtualisation.
karch=s390
debian_arch=s390x
triplet=s390x-linux-gnu
compiler_packages=(gcc-s390x-linux-gnu)
