# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034
karch=x86_64
triplet=x86_64-linux-gnu
image=arch/x86/boot/bzImage
