# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034
# Compiled only: QEMU does not emulate loongarch's virtualisation.
karch=loongarch
debian_arch=loong64
triplet=loongarch64-linux-gnu
# Debian 12 has no gcc for it, and Linux needs LLVM 18 or later. Debian 12 and 13
# both have this one, which installs beside any other.
llvm_version=19
compiler_packages=({clang,lld,llvm}-"$llvm_version")
