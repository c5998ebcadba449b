#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# bats file_tags=no:arm64,no:riscv64,no:ppc64le
#
# The whole matrix, aging and the torture on VMX and EPT.
#
#	TORTURE_SEED  by default a new one, which a failure prints

load ../lab/lab
load ../lab/safety

setup_file() {
	local run="$TORTURE --seed=${TORTURE_SEED:-$SRANDOM} --seconds=1 --count=300" cpu

	for cpu in intel intel-noad; do
		lab_command plain "$MATRIX"
		lab_command both "$MATRIX --logging=on --with=nested,dirty_ring"
		intel_boot "$cpu-matrix" $cpu --timeout 7200

		lab_command masks 'unstall-runner aging_masks'
		lab_command races 'unstall-runner aging_races --rounds=4'
		lab_command reclaim 'unstall-runner reclaim --size=8M --repeats=1 --hot=scattered'
		intel_boot "$cpu-aging" $cpu --swap 32M --timeout 3600

		lab_command plain "$run"
		lab_command both "$run --with=nested,dirty_ring"
		intel_boot "$cpu-torture" $cpu --cpus 2 --swap 64M --timeout 3600
	done
}

# whole_matrix_holds CPU Y|N, and likewise the next two.
whole_matrix_holds() {
	assert_intel "$1-matrix" "$2"
	assert_matrix "$1-matrix" plain
	assert_matrix "$1-matrix" both
}

aging_holds() {
	local command

	assert_intel "$1-aging" "$2"
	for command in masks races reclaim; do
		lab_result "$1-aging" $command
		assert_checks
	done
	assert_samples cold_evicted '>=' 300
	assert_number "$((4 * $(sample_sum hot_evicted)))" '<=' "$(sample_sum cold_evicted)"
}

torture_passes() {
	assert_intel "$1-torture" "$2"
	assert_torture "$1-torture" plain 'one node'
	assert_torture "$1-torture" both 'one node'
}

@test "the whole matrix holds with PML" {
	whole_matrix_holds intel Y
}

@test "the whole matrix holds without accessed and dirty bits" {
	whole_matrix_holds intel-noad N
}

@test "aging is exact, and survives its races, with accessed bits" {
	aging_holds intel Y
}

@test "aging is exact, and survives its races, without accessed bits" {
	aging_holds intel-noad N
}

@test "the torture passes with PML" {
	torture_passes intel Y
}

@test "the torture passes without accessed and dirty bits" {
	torture_passes intel-noad N
}
