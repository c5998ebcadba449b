#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
#
# The per-VM counters name the right cause, and read the same both ways.

load lab

setup_file() {
	local numa=--numa

	if [[ $LAB_ARCH == @(riscv64|ppc64le) ]]; then
		numa=''
	fi
	lab_command causes 'unstall-runner causes'
	lab_boot ours patched $numa --swap 64M
}

@test "each invalidation is counted under its own cause and no other" {
	lab_result ours causes
	for cause in reclaim ksm collapse split protect discard other; do
		assert_checks name=counted_under_its_cause cause=$cause
	done
}

@test "so are NUMA balancing and migration" {
	if [[ $LAB_ARCH == @(riscv64|ppc64le) ]]; then
		skip "the lab's $LAB_ARCH has no NUMA"
	fi
	lab_result ours causes
	assert_checks name=counted_under_its_cause cause=numa
	assert_checks name=counted_under_its_cause cause=migration
}

@test "debugfs and the binary statistics hold the same counters" {
	lab_result ours causes
	assert_checks name=debugfs_matches_binary_stats
}
