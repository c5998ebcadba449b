#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
#
# hugetlb, huge memfds, files and merged pages keep their mappings, and no write
# gets past the host through one. Each gain is also shown gone with its switch off.
#
# bats file_tags=no:riscv64,no:ppc64le

load lab
load safety
load backings

HUGE_PAGES=2
CHANGES=(protect upgrade discard punch register)

setup_file() {
	lab_map_around N
	# Putting a huge page back costs a fault, at any time after a release.
	lab_switch huge_again N
	lab_command on "$BACKINGS"
	lab_command protect-off "$BACKINGS --case=$HUGETLB_CASES,fork,writeback,ksm --switch=keep_on_write_protect=0"
	lab_command upgrade-off "$BACKINGS --case=$HUGETLB_CASES --switch=keep_on_upgrade=0"
	lab_command split-off "$BACKINGS --case=huge_memfd --switch=keep_on_split=0"
	lab_command wide "$BACKINGS --case=own_table --switch=precise_vma_split=0"
	lab_boot ours patched --cpus 1
}

@test "no guest write gets past the protection of hugetlb or a huge memfd" {
	safety_result ours on
	assert_writes_are_stopped private_hugetlb shared_hugetlb huge_memfd
	assert_checks name=write_beside_passes
	assert_checks name=stage2_matches_host
}

@test "a hugetlb table that another process shares is not kept" {
	safety_result ours on
	# Else the table was never shared. A hole may unshare the other's instead.
	for phase in protect upgrade discard register; do
		assert_samples unmapped_pages == $HUGE_PAGES case=shared_table phase=$phase
	done
	assert_checks case=shared_table name=unmapped_is_dropped
}

@test "a guest write to hugetlb never reaches a forked child" {
	safety_result ours on
	assert_checks case=fork name=child_keeps_its_copy
}

@test "a guest write after writeback reaches the disk" {
	safety_result ours on
	assert_checks case=writeback name=disk_has_every_write
}

@test "a guest write to a merged page is kept, and reaches no other" {
	safety_result ours on
	assert_checks case=ksm name=twin_is_unchanged
	assert_checks case=ksm name=guest_data
}

@test "protecting and releasing hugetlb costs a reader no fault" {
	lab_result ours on
	assert_hugetlb_is_kept
	assert_reads '==' 0 fork after_fork
	lab_result ours protect-off
	assert_reads '>=' 1 private_hugetlb "${PROTECTED[@]}"
	assert_reads '>=' 1 shared_hugetlb "${PROTECTED[@]}"
	assert_reads '>=' $HUGE_PAGES fork after_fork
	lab_result ours upgrade-off
	assert_samples faults '>=' 1 phase=after_release repeat=2
	assert_samples faults '>=' 1 phase=after_r_to_rw repeat=0
}

@test "a released hugetlb page is writable for the host at once" {
	lab_result ours on
	assert_samples host_faults == 0 case=private_hugetlb phase=host_write
	assert_samples host_faults == 0 case=shared_hugetlb phase=host_write
}

@test "a change to one hugetlb page spares the rest of a table that is not shared" {
	lab_result ours on
	assert_reads '==' 0 own_table "${CHANGES[@]}"
	lab_result ours wide
	assert_reads '>=' $HUGE_PAGES own_table discard punch register
}

@test "protecting all or part of a huge memfd costs a reader no fault" {
	lab_result ours on
	assert_reads '==' 0 huge_memfd "${PROTECTED[@]}" "${RELEASED[@]}"
	lab_result ours split-off
	assert_reads '>=' 512 huge_memfd after_protect
	assert_samples faults '>=' 512 phase=after_rw_to_r repeat=1
}

@test "writeback costs a reader no fault" {
	lab_result ours on
	assert_reads '==' 0 writeback after_writeback
	lab_result ours protect-off
	assert_samples faults_per_page '>=' 1 case=writeback phase=after_writeback
}

@test "the page that KSM merges another into keeps its mapping" {
	lab_result ours on
	assert_samples faults_per_page == 0.5 case=ksm phase=after_merge
	lab_result ours protect-off
	assert_samples faults_per_page == 1 case=ksm phase=after_merge
}
