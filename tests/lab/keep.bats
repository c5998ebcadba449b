#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
#
# Write protection and huge page splits leave a reading guest its mappings.
# Each promise is also shown to fail with its switch off.
#
# bats file_tags=no:riscv64,no:ppc64le

load lab

PAGES=1024
HUGE_PAGES=2
SMALL='--size=4M --repeats=2 --backing=anon,memfd,thp'
SNAPSHOT="unstall-runner snapshot $SMALL --parts=release"
MPROTECT="unstall-runner mprotect $SMALL"
TRACK='unstall-runner track --size=4M --repeats=3 --every=64'
OFF=--switch=keep_on_write_protect=0

setup_file() {
	local methods=uffd,scan

	if [[ $LAB_ARCH == x86_64 ]]; then
		methods=all
	fi
	lab_prepare 'write /proc/sys/vm/nr_hugepages 2'
	lab_command track-around "$TRACK --method=$methods --backing=anon,memfd,thp"
	lab_map_around N
	lab_command snapshot "$SNAPSHOT --access=read,write"
	lab_command mprotect "$MPROTECT"
	lab_command track "$TRACK --method=$methods --backing=anon,memfd,thp"
	lab_command track-hugetlb "$TRACK --backing=hugetlb"
	lab_command snapshot-off "$SNAPSHOT $OFF"
	lab_command mprotect-off "$MPROTECT $OFF"
	lab_command track-off "$TRACK --method=$methods $OFF"
	lab_command split-off "$SNAPSHOT --backing=thp --switch=keep_on_split=0"
	lab_command all-off "$SNAPSHOT --access=write --switch=all=0"
	lab_boot ours patched
}

@test "a read after uffd protect does not fault" {
	lab_result ours snapshot
	assert_faults '<=' 0.001 after_protect anon memfd thp
	assert_samples inval_write_protected == 1 phase=protect
	assert_samples stage2_pages_zapped == 0 phase=protect
}

@test "write protection still takes mmu_lock and flushes" {
	lab_result ours snapshot
	assert_samples locks_per_call '>=' "$(window_locks)" phase=protect
	assert_samples tlb_flushes_per_call '>=' 1 phase=protect
}

@test "a read after mprotect to read-only does not fault" {
	lab_result ours mprotect
	assert_faults '<=' 0.001 read_after_rw_to_r anon memfd thp
}

@test "a whole snapshot costs a reader 1,000 times less than 2 faults a page" {
	lab_result ours snapshot
	assert_samples faults_per_page '<=' 0.002 phase=whole access=read backing=anon
	assert_samples faults_per_page '<=' 0.002 phase=whole access=read backing=memfd
	assert_checks
}

@test "a guest that writes every page faults no more than with every switch off" {
	for backing in anon memfd thp; do
		lab_result ours all-off
		limit=$(sample_median faults phase=whole backing=$backing)
		lab_result ours snapshot
		assert_samples faults '<=' "$limit" phase=whole access=write backing=$backing
	done
}

@test "a read after releasing THP 4K at a time does not fault" {
	lab_result ours snapshot
	assert_samples faults_per_page '<=' 0.01 phase=after_release access=read backing=thp
	assert_samples inval_split == $HUGE_PAGES phase=release backing=thp
	assert_samples inval_split_kept == $HUGE_PAGES phase=release backing=thp
}

@test "with keep_on_split off, releasing THP costs a fault a page" {
	lab_result ours split-off
	assert_faults '>=' 1 after_release thp
	assert_samples inval_split == $HUGE_PAGES phase=release
	assert_samples inval_split_kept == 0 phase=release
}

@test "arming dirty tracking again costs a reader no fault" {
	lab_result ours track
	assert_faults '<=' 0.001 after_arm anon memfd thp
}

@test "dirty tracking reports every write, round after round" {
	for command in track-hugetlb track-around track; do
		lab_result ours $command
		assert_samples written_pages == $((PAGES / 64)) phase=report
		assert_samples missed_pages == 0 phase=report
		assert_checks name=stage2_matches_host
		assert_checks
	done
	for command in track-around track; do
		lab_result ours $command
		assert_samples extra_pages == 0 phase=report backing=anon
		assert_samples extra_pages == 0 phase=report backing=memfd
	done
}

@test "with keep_on_write_protect off, protecting costs a fault a mapping" {
	lab_result ours snapshot-off
	assert_faults '>=' 1 after_protect anon memfd
	assert_samples faults '>=' $HUGE_PAGES phase=after_protect backing=thp
	assert_samples inval_write_protected == 0 phase=protect
	lab_result ours mprotect-off
	assert_faults '>=' 1 read_after_rw_to_r anon memfd
	lab_result ours track-off
	assert_samples faults_per_page '>=' 1 phase=after_arm
}
