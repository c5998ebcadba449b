#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
#
# The backings scenario with the other sizes of hugetlb page, under the other
# MMUs, and with map-around on.
#
# bats file_tags=no:riscv64,no:ppc64le

load ../lab/lab
load ../lab/safety
load ../lab/backings

POOLS=/sys/kernel/mm/hugepages

setup_file() {
	lab_command run "$BACKINGS"
	lab_boot around patched

	lab_command run "$BACKINGS --case=$HUGETLB_CASES --hugetlb-size=1G"
	lab_boot gigantic patched --memory 4G --append 'hugepagesz=1G hugepages=1' --timeout 900

	if [[ $LAB_ARCH == x86_64 ]]; then
		shadow_boots "$BACKINGS"
		return
	fi
	lab_map_around N
	lab_prepare "write $POOLS/hugepages-64kB/nr_hugepages 128"
	lab_command 64K "$BACKINGS --case=$HUGETLB_CASES,fork --hugetlb-size=64K"
	lab_command 32M "$BACKINGS --case=$HUGETLB_CASES,fork --hugetlb-size=32M --size=64M"
	# Without CONTIG_ALLOC, pages of 32 MiB can be had only at boot.
	lab_boot contiguous patched --append 'hugepagesz=32M hugepages=4'
}

@test "no write gets past the host with map-around on" {
	safety_result around run
	assert_checks
}

@test "a page of 1 GiB is protected, and keeps its mapping" {
	safety_result gigantic run
	assert_writes_are_stopped private_hugetlb shared_hugetlb
	assert_hugetlb_is_kept
}

# bats test_tags=no:x86_64
@test "pages of contiguous entries are protected, and keep their mappings" {
	for size in 64K 32M; do
		safety_result contiguous $size
		assert_writes_are_stopped private_hugetlb shared_hugetlb
		assert_checks case=fork
		assert_hugetlb_is_kept
	done
}

# bats test_tags=no:arm64
@test "no write gets past the host under the shadow MMU" {
	for boot in no-npt no-tdp-mmu; do
		assert_shadow $boot
		safety_result $boot run
		assert_checks
	done
}
