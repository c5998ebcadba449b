#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# bats file_tags=no:x86_64,no:arm64,no:riscv64
#
# powerpc ages without mmu_lock only for a radix guest with no nested guests.

load lab

setup_file() {
	lab_command hpt 'unstall-runner mmu_modes --mode=hpt'
	lab_command nested 'unstall-runner mmu_modes --mode=nested'
	lab_switch precise_retry N
	lab_command imprecise 'unstall-runner mmu_modes --mode=nested'
	lab_boot main patched
}

@test "a batch takes mmu_lock once under HPT, and not under radix" {
	lab_result main hpt
	assert_checks
	assert_samples age_locks '==' 0 phase=radix
	assert_samples age_locks '==' 1 phase=hpt
	assert_samples age_locks '==' 0 phase=radix_again
}

@test "aging survives switches between radix and HPT" {
	lab_result main hpt
	assert_checks name=guest_data
	assert_samples age_calls '>' 0 phase=switching
}

@test "a nested guest's pages are aged exactly, with one lock for a batch" {
	lab_result main nested
	assert_checks name=nested_again
	assert_samples age_locks '==' 1 phase=nested_again
}

@test "a nested fault retries for the page behind its address" {
	lab_result main nested
	assert_checks name=same_page
	assert_samples retries_locked '==' 1 phase=same_page
}

@test "a nested fault ignores a far page, unless precise_retry is off" {
	lab_result main nested
	assert_checks name=far_page
	assert_samples retries '==' 0 phase=far_page
	lab_result main imprecise
	assert_samples retries '==' 1 phase=far_page
}
