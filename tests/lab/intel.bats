#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# bats file_tags=no:arm64,no:riscv64,no:ppc64le
#
# A short matrix on VMX and EPT. tests/deep/intel.bats has the rest.

load lab
load safety

setup_file() {
	short_matrix plain anon,thp,forked
	short_matrix ring anon,thp --logging=on --with=dirty_ring
	short_matrix nested anon,thp --logging=on --with=nested
	lab_command frozen "$MATRIX --backing=anon --logging=on --with=nested --action=freeze_uffd"
	intel_boot pml intel --timeout 900

	short_matrix plain anon,thp,forked
	lab_command masks 'unstall-runner aging_masks --probe=batch'
	intel_boot noad intel-noad --timeout 900
}

@test "the matrix holds on EPT with PML" {
	assert_intel pml Y
	assert_matrix pml plain
}

@test "a run under Bochs says that it is emulated" {
	lab_result pml plain
	[[ $(record_values host emulated) == 1 ]]
}

@test "the matrix holds when PML feeds a dirty ring" {
	assert_matrix pml ring
}

@test "the matrix holds for a nested guest on EPT" {
	assert_matrix pml nested
}

@test "memory stays frozen while vCPUs keep writing on EPT" {
	assert_matrix pml frozen
}

@test "the matrix holds on EPT without accessed and dirty bits" {
	assert_intel noad N
	assert_matrix noad plain
}

@test "the young mask is exact without accessed bits" {
	lab_result noad masks
	assert_checks
}
