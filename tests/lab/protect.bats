#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
#
# A guest goes on reading hugetlb pages, a huge memfd and a file while the host
# write-protects them.
#
# bats file_tags=no:riscv64,no:ppc64le

load lab

PROTECT='unstall-runner protect --size=4M --repeats=1 --dir=/scratch'

setup_file() {
	lab_map_around N
	lab_command on "$PROTECT"
	lab_command protect-off "$PROTECT --switch=keep_on_write_protect=0"
	lab_command release-off \
		"$PROTECT --backing=hugetlb,hugetlb_shared --switch=keep_on_upgrade=0"
	lab_command wide "$PROTECT --backing=hugetlb_shared --by=uffd \
		--switch=keep_on_upgrade=0,precise_vma_split=0"
	lab_command split-off "$PROTECT --backing=memfd_thp --by=uffd --switch=keep_on_split=0"
	lab_boot ours patched --cpus 1 --memory 512M
}

# assert_kept OFF METRIC KEY=VALUE...: no fault, but at least one in the command OFF.
assert_kept() {
	lab_result ours on
	assert_checks
	assert_samples "$2" == 0 "${@:3}"
	lab_result ours "$1"
	assert_checks
	assert_samples "$2" '>=' 1 "${@:3}"
}

@test "protecting hugetlb pages costs no read fault" {
	assert_kept protect-off faults_per_huge_page phase=after_protect backing=hugetlb
	assert_kept protect-off faults_per_huge_page phase=after_protect backing=hugetlb_shared
}

@test "releasing hugetlb pages costs no read fault" {
	assert_kept release-off faults_per_huge_page phase=after_release backing=hugetlb
	assert_kept release-off faults_per_huge_page phase=after_release backing=hugetlb_shared
}

@test "releasing one page of shared hugetlb leaves the rest of its gigabyte alone" {
	lab_result ours release-off
	assert_samples faults == 1 phase=after_one_release backing=hugetlb_shared by=uffd
	lab_result ours wide
	assert_samples faults_per_huge_page == 1 phase=after_one_release
}

@test "protecting a huge memfd costs no read fault" {
	assert_kept protect-off faults_per_huge_page phase=after_protect backing=memfd_thp
	assert_kept split-off faults_per_page phase=after_protect backing=memfd_thp by=uffd
}

@test "writeback costs no read fault, and the next write still faults" {
	assert_kept protect-off faults_per_page phase=after_protect by=writeback
	lab_result ours on
	assert_samples faults_per_page '>=' 1 phase=write_after by=writeback
}
