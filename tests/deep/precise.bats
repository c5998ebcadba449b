#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
#
# NUMA balancing at the kernel's own pace and over huge pages, and the faults
# that the series removes, shown on the stock kernel.

load ../lab/lab

NUMA='unstall-runner numa --layout=all'

setup_file() {
	lab_map_around N
	lab_command numa "$NUMA"
	lab_command numa-thp "$NUMA --backing=thp --seconds=0 --scans=6 --period=100"
	lab_boot numa patched --numa

	lab_command numa "$NUMA --layout=merged"
	lab_boot numa-stock stock --numa

	lab_command boundary 'unstall-runner boundary --size=8M --repeats=1'
	lab_boot boundary-stock stock

	lab_command swapin 'unstall-runner swapin --size=1M --repeats=1 --loop-swap'
	lab_boot swapin-stock stock
}

# bats test_tags=no:riscv64,no:ppc64le
@test "8 s of NUMA balancing leave merged and pinned pages mapped" {
	lab_result numa numa
	assert_checks
	assert_samples refaults_per_fixed_page '<=' 0.05
	assert_samples moved_per_movable_page '>=' 0.9 layout=interleaved
}

# bats test_tags=no:riscv64,no:ppc64le
@test "a pinned huge page stays mapped while its neighbours move" {
	lab_result numa numa-thp
	assert_checks
	assert_samples refaults_per_fixed_page == 0 layout=pinned
	assert_samples moved_per_movable_page '>' 0 layout=pinned
}

# bats test_tags=stock,no:riscv64,no:ppc64le
@test "a stock NUMA scan drops merged pages" {
	lab_result numa-stock numa
	assert_samples refaults_per_fixed_page '>=' 1
}

# bats test_tags=stock
@test "a stock VMA split drops a huge page's worth" {
	lab_result boundary-stock boundary
	assert_samples faults_per_page '>=' 1 phase=read_after
}

# bats test_tags=stock,no:arm64,no:riscv64,no:ppc64le
@test "a stock read of a swapped page breaks sharing and raises an event" {
	lab_result swapin-stock swapin
	assert_samples copies_per_page '>' 0 phase=read pages=shared
	assert_samples events_per_page '>' 0 phase=read pages=protected
}
