#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The workloads' counts and verifications. Their speeds are for make workloads.
# bats file_tags=no:riscv64
# shellcheck disable=SC2154

load ../lab/lab

KIT=$BATS_FILE_TMPDIR/kit
# Half of the guest's RAM: stress-ng's buffer, or what a restored guest verifies.
PAGES=32768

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

	driver on snapshot --method=rand-set,write64 --backing=anon
	driver off snapshot --method=rand-set,write64 --backing=anon --switch=map_around=0
	lab_boot rewrite patched "${options[@]}"

	driver on restore
	driver damaged restore --damage
	driver off restore --switch=map_around=0
	lab_boot restore patched "${options[@]}"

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

# Without map_around, each page must fault at its first write since the protection.
# bats test_tags=no:arm64,no:ppc64le
@test "a rewrite covers all of stress-ng's memory, in few faults unless map_around is off" {
	lab_result rewrite off
	assert_checks
	assert_samples faults '>=' $PAGES phase=whole
	lab_result rewrite on
	assert_checks
	assert_samples faults '<=' $((PAGES / 2)) phase=whole
	assert_samples faults '<=' $((PAGES / 16)) phase=rewrite
}

# bats test_tags=no:arm64,no:ppc64le
@test "a guest that starts from a RAM file verifies, unless a write was lost" {
	lab_result restore on
	assert_checks name=data
	assert_samples pages_verified == $PAGES
	lab_result restore damaged 1
	[[ $(record_values check result name=data) == fail && $stderr == *'wrong pages'* ]]
}

# The host maps 16 pages of a file at a fault, and each page that is written is copied.
# bats test_tags=no:arm64,no:ppc64le
@test "that guest faults on one page in ten at most, but on each with map_around off" {
	lab_result restore on
	assert_samples faults_per_page '<=' 0.1
	lab_result restore off
	assert_samples faults_per_page '>=' 1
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
