#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# bats file_tags=no:x86_64,no:arm64,no:riscv64
# shellcheck disable=SC2154 # lab.bash sets $kernel_log
#
# Bugs of stock KVM on powerpc. Each has a test that expects the stock kernel to
# fail, and so shows that the test of the fix would notice a relapse. After them
# come the bugs that keeping radix entries could bring.

load ../lab/lab
load ../lab/regress

setup_file() {
	local variant

	for variant in stock patched; do
		# A round clears the soft-dirty bits, reads, and then writes.
		lab_command soft_dirty \
			'unstall-runner track --method=soft-dirty --size=2M --repeats=2'
		lab_command partial_slot 'unstall-runner regress --case=partial_slot'
		lab_boot "$variant" "$variant" --cpus 1
	done

	queue_cases logged_protect large_count nested_protect nested_split
	lab_boot kept patched --cpus 1
}

@test "a read and then a write after clear_refs is quiet, and tracked" {
	lab_result patched soft_dirty
	assert_checks name=every_write_reported
	assert_samples faults '>=' 1 phase=write
}

# bats test_tags=stock
@test "expected failure on stock: a read and then a write after clear_refs warns" {
	lab_load stock soft_dirty
	grep -q 'WARNING:.*kvmppc_create_pte' <<<"$kernel_log" ||
		fail "unexpected pass: this stock kernel does not warn"
}

@test "a huge page ends where its slot does" {
	lab_result patched partial_slot
	assert_checks name=partial_slot
}

# bats test_tags=stock
@test "expected failure on stock: a huge page reaches past its slot" {
	lab_load stock partial_slot
	[[ $(record_values check result name=partial_slot) == fail ]] ||
		fail "unexpected pass: this stock kernel keeps to the slot"
}

@test "the dirty log has the pages that were written before write protection" {
	passes kept logged_protect
}

@test "a large page that regains write access is counted once" {
	passes kept large_count
}

@test "write protection reaches a nested guest" {
	passes kept nested_protect
}

@test "a nested guest loses a page that is discarded after a split" {
	passes kept nested_split
}
