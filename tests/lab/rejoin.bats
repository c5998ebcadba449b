#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
#
# Huge pages that a snapshot has split come back in place, and only where that
# is safe. The gain is also shown to fail with its switch off.
#
# bats file_tags=no:riscv64,no:ppc64le

load lab

THP=/sys/kernel/mm/transparent_hugepage
REJOIN='unstall-runner rejoin --size=4M --repeats=1'
# The scenario stops waiting as soon as all is huge.
PATIENT=--wait=60000
OFF='--switch=huge_again=0 --wait=500'

setup_file() {
	# khugepaged would bring a few back too, by copying them.
	lab_prepare "write $THP/khugepaged/pages_to_scan 1"
	lab_prepare "write $THP/khugepaged/scan_sleep_millisecs 3600000"
	# It scans once, for the first process, before it starts that sleep.
	lab_prepare "$REJOIN $OFF --end=unregister"
	lab_prepare "write $THP/shmem_enabled advise"
	lab_command anon "$REJOIN $PATIENT --end=all"
	lab_command memfd "$REJOIN $PATIENT --end=unregister,close --store=memfd"
	lab_command batches "$REJOIN $PATIENT --end=close --size=34M"
	lab_command anon-off "$REJOIN $OFF --end=unregister"
	lab_command memfd-off "$REJOIN $OFF --end=close --store=memfd"
	lab_command limits 'unstall-runner rejoin_limits'
	lab_command left "cat $THP/hugepages-2048kB/stats/nr_anon"
	lab_boot main patched
}

# assert_huge_again ENDING...
assert_huge_again() {
	local ending

	assert_checks
	for ending; do
		assert_samples huge_share '>=' 0.95 "end=$ending"
		assert_samples pages_copied == 0 "end=$ending"
	done
}

# assert_states STATE...: loads the results whatever another state did to them.
assert_states() {
	local state

	lab_load main limits
	for state; do
		assert_checks "state=$state" name=subject_size
		assert_checks "state=$state"
	done
}

@test "huge pages come back uncopied however a snapshot ends" {
	lab_result main anon
	assert_huge_again unregister close release
}

@test "a huge memfd comes back once it is unregistered" {
	lab_result main memfd
	assert_huge_again unregister close
}

@test "one hold of the locks brings back at most eight huge pages" {
	lab_result main batches
	assert_huge_again close
	assert_samples inval_collapse '>=' 3
	assert_samples inval_collapse '<=' 8
}

@test "with huge_again off the guest stays on small pages" {
	lab_result main anon-off
	assert_samples huge_share '<=' 0.01
	lab_result main memfd-off
	assert_samples huge_share '<=' 0.01
}

@test "a page that is still protected keeps its table" {
	assert_states protected
}

@test "a huge page that a child shares keeps its table" {
	assert_states shared
}

@test "a huge page that a child has left pinned keeps its table" {
	assert_states held
}

@test "a huge page that has come back is copied on write after a fork" {
	assert_states shared_later
}

@test "a huge page with a page replaced keeps its table" {
	assert_states replaced
}

@test "pins, locks and protections outlast the return of a huge page" {
	assert_states pinned locked inaccessible
}

# bats test_tags=no:arm64
@test "soft-dirty tracking loses nothing to the return of a huge page" {
	assert_states partly_written unwritten
}

@test "nothing comes back against THP policy, or without a VM" {
	assert_states nohugepage prctl never no_vm
}

@test "no huge page that has come back is leaked" {
	lab_result main limits
	lab_result main left
	assert_number "$output" == 0 'the number of anonymous huge pages'
}
