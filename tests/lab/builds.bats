#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# What make check does not boot must still compile. Once is enough.
# bats file_tags=no:arm64,no:riscv64,no:ppc64le

load lab

# on_base BASE COMMAND...: a LINUX or a SERIES is for the caller's base alone.
on_base() {
	if [[ $1 == "${BASE:-7.3}" ]]; then
		"${@:2}"
	else
		env -u LINUX -u SERIES BASE="$1" "${@:2}"
	fi
}

# compiles BASE CONFIGURATION...: the objects that the series touches, and all of
# KVM, with -Werror. What has passed is remembered by content.
compiles() {
	on_base "$1" "$TOP/kernel/verify" --whole "${@:2}" >"$BATS_TEST_TMPDIR/log" ||
		fail "$(<"$BATS_TEST_TMPDIR/log")"
	sed -n 's/^ok  */# /p' "$BATS_TEST_TMPDIR/log" >&3
}

# builds_for ARCH MACHINE TARGET...: MACHINE is as readelf names it.
builds_for() {
	"$TOP/lab/setup" --no-qemu "$1"
	MAKEFLAGS='' make -s -j"${JOBS:-$(nproc)}" -C "$TOP" BUILD="${BUILD#"$TOP"/}" \
		WERROR=1 ARCH="$1" "${@:3}"
	[[ $(readelf -h "$BUILD/$1/unstall-runner") == *Machine:*"$2"* ]]
}

@test "the 6.12 series compiles for x86_64 and arm64" {
	compiles 6.12 x86_64 arm64
}

@test "the 7.3 series compiles for riscv, powerpc and s390" {
	compiles 7.3 riscv64 ppc64le s390
}

@test "the 7.3 series compiles without the checker" {
	compiles 7.3 no-checker
}

@test "the runner builds for every architecture, and the workloads' programs for theirs" {
	builds_for x86_64 X86-64 runner init workload-programs
	builds_for arm64 AArch64 runner init workload-programs
	builds_for ppc64le PowerPC64 runner init workload-programs
	builds_for riscv64 RISC-V runner init
}

@test "every mutant applies, and names a test that exists, on both bases" {
	on_base 7.3 "$TOP/tests/mutants/run" --dry-run
	on_base 6.12 "$TOP/tests/mutants/run" --dry-run
}

@test "the patch that a deep test adds to the series applies, on both bases" {
	local base

	for base in 7.3 6.12; do
		on_base $base "$TOP/lab/kernel" x86_64 patched --dry-run \
			--patch "$TOP/tests/fixtures/$base/kvm-without-age-range.patch"
	done
}
