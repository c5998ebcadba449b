#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
#
# VMA splits, NUMA scans and asynchronous faults touch only what they must.
# Each promise is also shown to fail with its switch off.

load lab

BOUNDARY='unstall-runner boundary --size=4M --repeats=1 --call=all'
NUMA='unstall-runner numa --size=4M --seconds=0 --scans=6 --period=100'
SWAPIN='unstall-runner swapin --size=1M --repeats=1 --loop-swap'

setup_file() {
	local options=()

	if [[ $LAB_ARCH == x86_64 ]]; then
		lab_command swapin-around "$SWAPIN"
	fi
	lab_map_around N
	lab_command boundary "$BOUNDARY --backing=anon,memfd,thp"
	lab_command boundary-off "$BOUNDARY --switch=precise_vma_split=0"
	if [[ $LAB_ARCH == @(x86_64|arm64) ]]; then
		options=(--numa)
		lab_command numa "$NUMA --layout=all"
		lab_command numa-brief "${NUMA/--scans=6/--scans=0} --layout=pinned"
		lab_command numa-off "$NUMA --layout=interleaved,pinned --switch=precise_numa_scan=0"
	fi
	if [[ $LAB_ARCH == x86_64 ]]; then
		lab_command swapin "$SWAPIN"
		lab_command swapin-off "$SWAPIN --switch=precise_async_pf=0"
	fi
	lab_boot ours patched "${options[@]}"
}

@test "a VMA split among small pages costs at most the page itself" {
	local backing

	lab_result ours boundary
	for backing in anon memfd; do
		assert_samples faults_per_call '<=' 1 phase=read_after "backing=$backing"
		assert_samples faults == 0 phase=read_after "backing=$backing" call=madvise
	done
}

@test "with precise_vma_split off it costs a huge page's worth" {
	local call

	lab_result ours boundary-off
	for call in mmap munmap mprotect madvise; do
		assert_samples faults_per_page == 1 phase=read_after "call=$call"
	done
	assert_samples faults_per_call == 1 phase=read_after call=dontneed
}

@test "a VMA split inside a huge page is still announced" {
	lab_result ours boundary
	assert_checks backing=thp
	assert_samples inval_split '>=' 2 phase=split backing=thp
}

# bats test_tags=no:riscv64,no:ppc64le
@test "a NUMA scan leaves merged and pinned pages mapped" {
	lab_result ours numa
	assert_samples scans '>=' 6
	assert_samples refaults_per_fixed_page '<=' 0.05
}

# bats test_tags=no:riscv64,no:ppc64le
@test "pages that can migrate still take hint faults and move" {
	local layout

	lab_result ours numa
	assert_checks
	for layout in blocks interleaved pinned; do
		assert_samples faults_per_movable_page '>=' 1 "layout=$layout"
		assert_samples hint_faults '>=' 512 "layout=$layout"
		assert_samples moved_per_movable_page '>=' 0.9 "layout=$layout"
	done
}

# bats test_tags=no:riscv64,no:ppc64le
@test "a run that asks for too few scans still waits for pages to move" {
	lab_result ours numa-brief
	assert_samples scans '>' 0
	assert_samples moved_per_movable_page '>=' 0.9
}

# bats test_tags=no:riscv64,no:ppc64le
@test "with precise_numa_scan off a scan drops merged and pinned pages" {
	lab_result ours numa-off
	assert_samples refaults_per_fixed_page '>=' 1
}

# bats test_tags=no:arm64,no:riscv64,no:ppc64le
@test "reading a swapped page breaks no sharing and raises no event" {
	for command in swapin swapin-around; do
		lab_result ours $command
		assert_checks
		assert_samples async_faults_per_page '>' 0 phase=read pages=shared
		assert_samples async_faults_per_page '>' 0 phase=read pages=protected
		assert_samples copies_per_page == 0 phase=read pages=shared
		assert_samples events_per_page == 0 phase=read pages=protected
	done
}

# bats test_tags=no:arm64,no:riscv64,no:ppc64le
@test "writing a swapped page still does both" {
	for command in swapin swapin-around; do
		lab_result ours $command
		assert_samples async_faults_per_page '>' 0 phase=write
		assert_samples copies_per_page == 1 phase=write pages=shared
		assert_samples events_per_page == 1 phase=write pages=protected
	done
}

# bats test_tags=no:arm64,no:riscv64,no:ppc64le
@test "a write to a mapped page that waits for userfaultfd faults once" {
	lab_result ours swapin
	assert_samples faults_per_page == 0 phase=read pages=mapped
	assert_samples events_per_page == 1 phase=write pages=mapped
	assert_samples faults_per_page == 1 phase=write pages=mapped
}

# bats test_tags=no:arm64,no:riscv64,no:ppc64le
@test "with precise_async_pf off a read does both too" {
	lab_result ours swapin-off
	assert_samples copies_per_page '>' 0 phase=read pages=shared
	assert_samples events_per_page '>' 0 phase=read pages=protected
}
