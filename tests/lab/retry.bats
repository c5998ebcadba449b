#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
#
# A fault is repeated when its own memory was invalidated, and only then.

load lab

HOLD='unstall-runner hold'
REFRESH='unstall-runner refresh'
BALLOON='unstall-runner balloon --size=16M --repeats=1'
CONTEND='unstall-runner contend --size=4M --repeats=1'
MPROTECT='unstall-runner mprotect --size=1M --repeats=1'
OFF=--switch=precise_retry=0

setup_file() {
	local from=mm

	if [[ $LAB_ARCH == x86_64 ]]; then
		from=mm,kvm
	fi
	lab_command hold "$HOLD"
	if [[ $LAB_ARCH == x86_64 ]]; then
		lab_command refresh "$REFRESH"
	fi
	lab_boot races patched --timeout 600 --append 'kunit.enable=1 kunit.autorun=1'

	lab_command hold-off "$HOLD $OFF --race=next_page,far_page,huge_far,full_history,between"
	lab_command late "$HOLD --race=inside --switch=early_retry=0"
	lab_command spin "$HOLD --race=inside --switch=sleep_on_retry=0"
	lab_command balloon "$BALLOON --discard=all --page=moving"
	lab_command balloon-off "$BALLOON --page=moving $OFF"
	lab_command contend "$CONTEND --from=$from"
	if [[ $LAB_ARCH == x86_64 ]]; then
		lab_command refresh-off "$REFRESH $OFF"
	fi
	lab_command overlap-off "$HOLD $OFF --race=beside_long,ended_first,between_many"
	if closes_locklessly; then
		lab_command locks "$MPROTECT"
		lab_command locks-off "$MPROTECT --switch=lockless_close=0"
	fi
	lab_boot ours patched
}

# race NAME: it was played on the kernel as it boots, and kept its promises.
race() {
	lab_load races hold
	assert_checks "race=$1"
	lab_result races hold
}

need_lockless_close() {
	closes_locklessly || skip "this series closes windows under mmu_lock on $LAB_ARCH"
}

# The suite runs at boot, and reports on the console.
kunit_report() {
	lab_run races
	# shellcheck disable=SC2154 # lab_run sets it
	output=$(sed -n '/# Subtest: kvm_retry$/,/ok [0-9]* kvm_retry/p' "$lab_out/console.log")
	echo "$output"
}

@test "the log agrees with an unbounded one over random histories" {
	local name

	kunit_report
	[[ $output != *'not ok'* && $output != *SKIP* ]]
	for name in one_window_at_a_time overlapping_windows_stay_exact \
		overlapping_windows_overflow own_windows_share_a_slot \
		sequence_and_index_wrap kvm_retry; do
		grep -Eq "^ *ok [0-9]+ $name$" <<<"$output"
	done
}

@test "the log adds under 5 KiB to a VM" {
	kunit_report
	[[ $output =~ 'the log takes '([0-9]+)' bytes' ]]
	assert_number "${BASH_REMATCH[1]}" '<' 5120
}

@test "a fault is repeated when its page is invalidated" {
	race same_page
	assert_samples retries_locked == 1 race=same_page
	assert_samples fallbacks == 0 race=same_page
}

@test "a fault goes on when the next page or a far one is invalidated" {
	local name

	for name in next_page far_page huge_far full_history; do
		race "$name"
		assert_samples retries == 0 "race=$name"
	done
}

@test "with precise_retry off any invalidation repeats a fault" {
	local name

	lab_result ours hold-off
	assert_checks
	for name in next_page far_page huge_far full_history; do
		assert_samples retries == 1 "race=$name"
	done
}

@test "a fault is repeated when a neighbour in its huge page is invalidated" {
	race huge_neighbour
	assert_samples retries == 1 race=huge_neighbour
}

@test "one range more than the log holds repeats a fault, and is counted" {
	race overflow_far
	assert_samples retries == 1 race=overflow_far
	assert_samples fallbacks == 1 race=overflow_far
}

@test "a finished invalidation that has left the log still repeats a fault" {
	race overflow_same_page
	assert_samples fallbacks == 1 race=overflow_same_page
}

@test "an open invalidation that has left the log still blocks a fault" {
	race overflow_open
	assert_samples blocked == 1 race=overflow_open
}

@test "an invalidation that left the log while open still repeats a fault" {
	race overflow_closed
	assert_samples fallbacks == 1 race=overflow_closed
}

@test "an invalidation that found no slot still blocks and repeats a fault" {
	race spilled_closed
	assert_samples retries == 1 race=spilled_closed
	race spilled_open
	assert_samples blocked == 1 race=spilled_open
}

@test "overlapping windows block no fault elsewhere, unless precise_retry is off" {
	local name

	for name in beside_long ended_first between_many; do
		race "$name"
		assert_samples retries == 0 "race=$name"
		lab_result ours overlap-off
		assert_samples blocked == 1 "race=$name"
	done
}

@test "a window that closes in the middle of the check still repeats the fault" {
	race closed_in_check
	need_lockless_close
	assert_samples closed_in_check == 1 race=closed_in_check
	assert_samples retries_locked == 1 race=closed_in_check
}

@test "an invalidation takes mmu_lock once, and twice with lockless_close off" {
	need_lockless_close
	lab_result ours locks
	assert_samples locks_per_call == 1 phase=rw_to_r
	lab_result ours locks-off
	assert_samples locks_per_call == 2 phase=rw_to_r
}

# refresh NAME: as race, for the pfn cache of kvmclock.
refresh() {
	lab_load races refresh
	assert_checks "race=$1"
	lab_result races refresh
}

# bats test_tags=no:arm64,no:riscv64,no:ppc64le
@test "a pfn cache does not wait for other pages, unless precise_retry is off" {
	refresh outside
	assert_samples blocked == 0 race=outside
	lab_result ours refresh-off
	assert_checks
	assert_samples blocked == 1 race=outside
}

# bats test_tags=no:arm64,no:riscv64,no:ppc64le
@test "a pfn cache waits for an invalidation of its own page" {
	refresh inside
	assert_samples blocked == 1 race=inside
}

# bats test_tags=no:arm64,no:riscv64,no:ppc64le
@test "a pfn cache looks again if its page goes after the lookup" {
	refresh overtaken
}

@test "an invalidation that opens after the lookup blocks the fault" {
	race opened_later
	assert_samples retries_locked == 1 race=opened_later
}

@test "an open invalidation keeps a neighbour from mapping their huge page" {
	race inside_huge
	assert_samples blocked == 1 race=inside_huge
}

# bats test_tags=no:riscv64,no:ppc64le
@test "a fault beside an open invalidation is not refused under the lock" {
	race inside_huge
	assert_samples retries_locked == 0 race=inside_huge
}

@test "an open invalidation does not block a fault elsewhere" {
	race outside
	assert_samples retries == 0 race=outside
}

@test "two open invalidations block their own pages, not those between" {
	race between
	assert_samples retries == 0 race=between
	assert_samples blocked == 1 race=first_of_two
	assert_samples blocked == 1 race=second_of_two
	lab_result ours hold-off
	assert_samples blocked == 1 race=between
}

@test "faults inside an open invalidation never take mmu_lock" {
	race inside
	assert_samples retries '>=' 32 race=inside
	assert_samples retries_locked == 0 race=inside
}

@test "a vCPU sleeps through a long invalidation, unless sleep_on_retry is off" {
	race inside
	assert_samples sleeps '>=' 30 race=inside
	lab_result ours spin
	assert_samples retries '>=' 32
	assert_samples sleeps == 0
}

# x86 always checks early.
# bats test_tags=no:x86_64
@test "with early_retry off they take it every time" {
	lab_result ours late
	assert_samples retries_locked '>=' 31
}

# On a busy machine a vCPU can sleep through more discards than the log holds.
@test "a balloon repeats no fault, except when the log has run out" {
	lab_result ours balloon
	assert_checks
	assert_number "$(sample_sum discards phase=discarding)" '>' 0
	assert_number "$(sample_sum retries)" == "$(sample_sum fallbacks)"
}

@test "with precise_retry off a balloon repeats faults" {
	lab_result ours balloon-off
	assert_number "$(sample_sum retries phase=discarding)" '>' 0
	assert_samples retries == 0 phase=control
	assert_samples fallbacks == 0
}

@test "faults inside a large invalidation leave no stale mapping" {
	lab_result ours contend
	assert_checks
	assert_samples invalidation_ns '>' 0 phase=contended
	assert_samples yields '>=' 0 phase=counted
}
