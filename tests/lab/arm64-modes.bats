#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# bats file_tags=no:x86_64,no:riscv64,no:ppc64le
# shellcheck disable=SC2154
#
# A short matrix on each of the other arm64 hosts that lab/cpus names.

load lab
load safety

HOST=(--cpus 1 --memory 768M)

setup_file() {
	local cpu

	for cpu in fwb nvhe pkvm; do
		short_matrix run anon,thp,memfd,forked
		lab_boot $cpu patched --cpu $cpu "${HOST[@]}"
	done

	short_matrix run anon,thp,memfd,forked --with=mte
	lab_boot mte patched --cpu mte "${HOST[@]}"

	# Each invalidation walks all of the nested guest's address space, which is slow.
	short_matrix run anon,thp --logging=on --with=nested
	lab_boot nested patched --cpu nested "${HOST[@]}" --timeout 600
}

# kernel_said BOOT TEXT
kernel_said() {
	lab_run "$1"
	grep -qF "$2" "$lab_out/console.log" || fail "the kernel never said '$2'"
}

@test "the matrix holds with FWB and range flushes" {
	kernel_said fwb 'detected: Stage-2 Force Write-Back'
	kernel_said fwb 'detected: TLB range maintenance instructions'
	assert_matrix fwb run
}

@test "the matrix holds under nVHE" {
	kernel_said nvhe 'Hyp nVHE mode initialized successfully'
	assert_matrix nvhe run
}

# The tables are the hypervisor's, so only the data can be verified.
@test "the matrix holds under pKVM" {
	kernel_said pkvm 'Protected nVHE mode initialized successfully'
	safety_result pkvm run
	assert_skips 'no checker'
	assert_samples writes_verified '>' 0
}

@test "the matrix holds for a nested guest" {
	need_base 7.3
	kernel_said nested 'VHE+NV2 mode initialized successfully'
	assert_matrix nested run
}

@test "the matrix holds for a guest with memory tags" {
	kernel_said mte 'detected: Memory Tagging Extension'
	assert_matrix mte run
}
