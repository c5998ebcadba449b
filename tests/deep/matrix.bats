#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
#
# The whole matrix, in each configuration.

load ../lab/lab
load ../lab/safety

HOST=(--cpus 1 --swap 64M --timeout 7200)
TWO_NODES=("${TORTURE_HOST[@]}" --timeout 7200)

setup_file() {
	local name

	lab_command run "$MATRIX --range=all"
	lab_boot on patched "${TWO_NODES[@]}"

	for name in "${SWITCHES[@]}" all; do
		lab_command "$name" "$MATRIX --switch=$name=0"
	done
	lab_boot off patched "${HOST[@]}"

	lab_command run "$MATRIX --logging=on"
	lab_boot debug debug "${HOST[@]}"

	lab_command run "$MATRIX"
	lab_boot stock stock "${HOST[@]}"

	lab_command run "$MATRIX --logging=on --with=dirty_ring"
	lab_boot ring patched "${TWO_NODES[@]}"

	lab_command run "$MATRIX --with=nested"
	lab_command small "$MATRIX --with=nested_small"
	lab_boot nested patched "${TWO_NODES[@]}"

	shadow_boots "$MATRIX --range=all" "${HOST[@]}"
}

@test "the whole matrix holds" {
	assert_matrix on run
}

@test "the whole matrix holds with each switch off" {
	for name in "${SWITCHES[@]}" all; do
		assert_matrix off "$name"
	done
}

@test "the matrix raises no report on the debug kernel" {
	assert_matrix debug run
}

# Stock riscv64 and ppc64le have defects here that the series repairs.
# bats test_tags=stock,no:riscv64,no:ppc64le
@test "the matrix asks nothing that the stock kernel does not do" {
	safety_result stock run
	assert_skips 'no checker' 'one node'
	assert_samples writes_verified '>' 0
}

# bats test_tags=no:arm64,no:riscv64,no:ppc64le
@test "the whole matrix holds with shadow paging" {
	assert_shadow no-npt
	assert_matrix no-npt run
}

# bats test_tags=no:arm64,no:riscv64,no:ppc64le
@test "the whole matrix holds without the TDP MMU" {
	assert_shadow no-tdp-mmu
	assert_matrix no-tdp-mmu run
}

# bats test_tags=no:arm64,no:riscv64,no:ppc64le
@test "the whole matrix holds with a dirty ring" {
	assert_matrix ring run
}

# bats test_tags=no:arm64,no:riscv64,no:ppc64le
@test "the whole matrix holds for a nested guest" {
	assert_matrix nested run
	assert_matrix nested small
}
