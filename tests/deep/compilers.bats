#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The programs work when built with clang, or with a distribution's hardening.
# bats file_tags=no:arm64,no:riscv64,no:ppc64le,stock

bats_require_minimum_version 1.5.0

load ../lab/lab
load toolchain

OUT=$BUILD/tests/compilers
COMPILERS=(gcc clang)
CFLAGS='-O2 -fPIE -fstack-protector-all -fstack-clash-protection -fcf-protection'
CFLAGS+=' -fexceptions -ffunction-sections -fdata-sections -Werror=format-security'
LDFLAGS='-pie -Wl,-z,relro,-z,now,--as-needed,--gc-sections'
declare -gA OWN_FLAGS=([gcc]='-flto=auto -D_FORTIFY_SOURCE=3' [clang]=-D_FORTIFY_SOURCE=2)

setup_file() {
	local cc added=()

	[[ $(uname -m) == x86_64 ]] || skip 'the programs are built for this machine, not x86_64'
	rm -rf "$OUT"
	for cc in "${COMPILERS[@]}"; do
		MAKEFLAGS='' make -s -j"$(nproc)" -C "$TOP" BUILD="$OUT/$cc" WERROR=1 CC="$cc" \
			CFLAGS="$CFLAGS ${OWN_FLAGS[$cc]}" LDFLAGS="$LDFLAGS" all init workload-programs
		queue_snapshot "$cc" "runner-$cc"
		added+=(--add "$OUT/$cc/x86_64/unstall-runner:/bin/runner-$cc")
	done
	lab_boot main stock --no-runner "${added[@]}"
}

@test "each compiler's runner has every scenario, and its guest counts and checks as ours does" {
	for cc in "${COMPILERS[@]}"; do
		diff <("$BUILD/x86_64/unstall-runner" --list) <("$OUT/$cc/x86_64/unstall-runner" --list)
		snapshot_is_right main "$cc"
	done
}

@test "each compiler's command prints what ours does" {
	for cc in "${COMPILERS[@]}"; do
		prints_as_ours "$OUT/$cc/unstall"
	done
}
