#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The workloads' counts and verifications. Their speeds are for make workloads.
# bats file_tags=no:riscv64
# shellcheck disable=SC2154

load ../lab/lab

KIT=$BATS_FILE_TMPDIR/kit

setup_file() {
	local options=(--no-runner --add "$KIT:/kit" --append kvm.check_stage2=0
		--memory 4G --swap 1536M --timeout 3600)

	if [[ $LAB_ARCH == x86_64 ]]; then
		options+=(--numa --cpu "max,-erms,-fsrm,-la57")
	fi
	driver memcached memcached
	lab_boot memcached patched "${options[@]}"

	driver on snapshot --method=read64 --backing=anon,thp
	driver off snapshot --method=read64 --backing=anon --switch=all=0
	driver clean snapshot --method=rand-set --backing=memfd
	driver damaged snapshot --method=rand-set --backing=memfd --damage
	lab_boot snapshot patched "${options[@]}"

	driver clean migration
	driver damaged migration --damage
	lab_boot migration patched "${options[@]}"

	driver access_tracking access_tracking
	driver mmu_stress mmu_stress
	lab_boot selftests patched "${options[@]}"
}

# driver NAME ARGUMENT...
driver() {
	lab_command "$1" "/kit/driver ${*:2}"
}

# With Debian's kernel in the guest, as on real hardware.
setup() {
	local selftests=()

	if [[ $LAB_ARCH == x86_64 ]]; then
		selftests=(mmu_stress_test access_tracking_perf_test)
	fi
	[[ -d $KIT ]] || "$TOP/workloads/pack" "$LAB_ARCH" debian "$KIT" "${selftests[@]}"
}

@test "memcached's values verify after the host has swapped them" {
	lab_result memcached memcached
	assert_checks
	assert_samples swap_in_pages '>' 0 phase=whole
	assert_samples reclaim_cpu_ns '>' 0 phase=whole
}

# bats test_tags=no:arm64,no:ppc64le
@test "QEMU's snapshot costs a reader 1,000 faults at most, but not with the switches off" {
	lab_result snapshot on
	assert_checks
	assert_samples faults '<=' 1000 phase=snapshot
	assert_samples pages_written '>' 0 phase=snapshot
	lab_result snapshot off
	assert_samples faults '>' 1000 phase=snapshot
}

# bats test_tags=no:arm64,no:ppc64le
@test "stress-ng finishes clean in the restored guest, unless its data was damaged" {
	lab_result snapshot clean
	assert_checks name=restored
	lab_result snapshot damaged 1
	[[ $(record_values check result name=restored) == fail && $stderr == *'bit errors'* ]]
}

# bats test_tags=no:arm64,no:ppc64le
@test "a migrated guest's data verifies, unless a write was lost" {
	lab_result migration clean
	for name in balloon ksm numa data; do
		assert_checks name=$name
	done
	lab_result migration damaged 1
	[[ $(record_values check result name=data) == fail && $stderr == *'wrong pages'* ]]
}

# bats test_tags=no:arm64,no:ppc64le
@test "Linux's selftests pass, one with MGLRU and one under reclaim" {
	lab_result selftests access_tracking
	assert_samples aging_ns '>' 0
	lab_result selftests mmu_stress
	assert_checks
	assert_samples swap_out_pages '>' 0
}
