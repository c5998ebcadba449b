#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# bats file_tags=no:x86_64,no:arm64
#
# riscv and powerpc keep their mappings. The lab has no uffd-wp there, so these
# tests do with mprotect() and madvise() what tests/lab/keep.bats does with it.
# Each promise is also shown to fail with its switch off.

load ../lab/lab

HUGE_PAGES=2
MPROTECT='unstall-runner mprotect --size=4M --repeats=2 --backing=anon,memfd,thp'
SPLIT='unstall-runner boundary --size=4M --repeats=2 --backing=thp --call=madvise'
TRACK='unstall-runner track --size=4M --repeats=3 --method=soft-dirty --backing=anon,memfd'

setup_file() {
	lab_map_around N
	lab_command mprotect "$MPROTECT"
	lab_command protect-off "$MPROTECT --switch=keep_on_write_protect=0"
	lab_command upgrade-off "$MPROTECT --switch=keep_on_upgrade=0"
	lab_command split "$SPLIT"
	lab_command split-off "$SPLIT --switch=keep_on_split=0"
	lab_command track "$TRACK"
	lab_command track-off "$TRACK --switch=keep_on_write_protect=0"
	lab_boot ours patched --cpus 1

	lab_command mprotect "$MPROTECT"
	lab_command around-off "$MPROTECT --switch=map_around=0"
	lab_boot svade patched --cpus 1 --cpu rv64,h=true,svade=true,svadu=false
}

setup() {
	need_base 7.3
}

# assert_kept PHASE COMMAND: no faults in it, but one for each mapping in COMMAND.
assert_kept() {
	lab_result ours mprotect
	assert_checks
	assert_faults '==' 0 "$1" anon memfd thp
	lab_result ours "$2"
	assert_faults '>=' 1 "$1" anon memfd
	assert_samples faults '>=' $HUGE_PAGES "phase=$1" backing=thp
}

@test "a read after mprotect to read-only does not fault" {
	assert_kept read_after_rw_to_r protect-off
}

@test "write protection is counted, zaps nothing and still flushes" {
	lab_result ours mprotect
	assert_samples inval_write_protected == 1 phase=rw_to_r
	assert_samples stage2_pages_zapped == 0 phase=rw_to_r
	assert_samples tlb_flushes_per_call '>=' 1 phase=rw_to_r
}

@test "an access after mprotect adds a permission does not fault" {
	assert_kept read_after_r_to_rw upgrade-off
	assert_kept write_after_rw_to_rwx upgrade-off
}

@test "a read after a huge page is split does not fault" {
	lab_result ours split
	assert_checks
	assert_samples inval_split_kept == $HUGE_PAGES phase=split
	assert_faults '==' 0 read_after thp
	lab_result ours split-off
	assert_samples inval_split_kept == 0 phase=split
	assert_faults '>=' 1 read_after thp
}

# bats test_tags=no:riscv64
@test "clearing soft-dirty bits costs a reader no fault, and misses no write" {
	lab_result ours track
	assert_checks
	assert_faults '==' 0 after_arm anon memfd
	lab_result ours track-off
	assert_faults '>=' 1 after_arm anon memfd
}

# bats test_tags=no:ppc64le
@test "under Svade a write gives its neighbours write access back" {
	lab_result svade mprotect
	assert_checks
	assert_faults '<=' 0.016 both_after_r_to_rw anon memfd
	lab_result svade around-off
	assert_faults '>=' 1 both_after_r_to_rw anon memfd
}
