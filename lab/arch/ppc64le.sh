# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034
karch=powerpc
triplet=powerpc64le-linux-gnu
image=vmlinux
