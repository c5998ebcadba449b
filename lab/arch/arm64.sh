# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034
karch=arm64
triplet=aarch64-linux-gnu
image=arch/arm64/boot/Image
