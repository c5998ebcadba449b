#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
#
# A short torture. tests/deep/torture.bats is the long one.

load lab
load safety

setup_file() {
	lab_command mix "$TORTURE --seconds=3 --count=150"
	if [[ $LAB_ARCH == x86_64 ]]; then
		lab_command both "$TORTURE --seconds=3 --count=150 --with=nested,dirty_ring"
	fi
	lab_command batches "$TORTURE --seconds=2 --count=100 --action=$BATCHES"
	lab_command nothing "$TORTURE --action=fork --except=fork"
	lab_command no-dir 'unstall-runner torture --dir=/nowhere'
	lab_command hugetlb 'cat /proc/sys/vm/nr_hugepages'
	lab_boot main patched "${TORTURE_HOST[@]}" --timeout 600
}

@test "every action at once leaves no wrong byte" {
	assert_torture main mix
	assert_samples guest_accesses '>' 0 phase=verified
}

# bats test_tags=no:arm64,no:riscv64,no:ppc64le
@test "nor does it with a nested guest and a dirty ring" {
	assert_torture main both
}

@test "pages leave in batches under running vCPUs, and no byte is lost" {
	assert_torture main batches
	assert_samples pswpout '>' 0 phase=effects
}

@test "a torture with no action is refused" {
	lab_result main nothing 2
	# shellcheck disable=SC2154
	[[ $stderr == *'leaves no action'* ]]
}

@test "a missing folder is named, and the host's settings are put back" {
	lab_result main no-dir 1
	[[ $stderr == *'/nowhere: No such file'* ]]
	lab_result main hugetlb
	[[ $output == 0 ]]
}
