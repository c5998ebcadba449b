#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# bats file_tags=no:arm64,no:riscv64,no:ppc64le
#
# Bugs of stock Linux that x86 can show, and what the series must not cost a
# guest's interrupts or another subscriber.

load lab
load regress

setup_file() {
	local name

	queue_cases false_userfault moving_soft_dirty
	lab_boot racing patched --numa

	# With one CPU and the instruction clock, no other load decides the timing.
	queue_cases held_timer yield_flush ring_signal eager_split mirror_flush
	lab_command spin 'unstall-runner regress --case=held_timer --switch=sleep_on_retry=0'
	for name in delay period_min period_max; do
		lab_prepare "write /sys/kernel/debug/sched/numa_balancing/scan_${name}_ms 10"
	done
	lab_prepare 'write /proc/sys/kernel/numa_balancing 1'
	queue_cases mirror_scan
	lab_boot paced patched --icount
}

@test "releasing a page raises no minor fault on it" {
	passes racing false_userfault
}

@test "soft-dirty bits miss no write to a page that was moving" {
	passes racing moving_soft_dirty
}

@test "a signal during the reset of a dirty ring loses no write" {
	need_base 7.3
	passes paced ring_signal
}

@test "an eager split leaves a nested guest no page that the host has freed" {
	passes paced eager_split
}

@test "an unmap flushes for earlier slots before it yields" {
	passes paced yield_flush
}

@test "a vCPU that sleeps on a retry gets its timer interrupts" {
	local hz spinning

	for hz in 4000 1000; do
		lab_result paced spin
		assert_samples sleeps == 0
		spinning=$(sample_median ticks_per_period "hz=$hz")
		assert_number "$spinning" '>' 0.95
		lab_result paced held_timer
		assert_samples ticks_per_period '>=' \
			"$(awk "BEGIN { print 0.95 * $spinning }")" "hz=$hz"
		assert_samples sleeps '>=' $((hz / 20)) "hz=$hz"
	done
}

@test "a device's mirror gets at most one callback for each call of the NUMA scanner" {
	lab_result paced mirror_scan
	assert_samples callbacks_per_call '>' 1 phase=alone
	assert_samples callbacks_per_call '<=' 1 phase=mirrored
	assert_samples callbacks_per_call '>' 0 phase=mirrored
}

@test "with a device's mirror every release flushes the host's TLB" {
	lab_result paced mirror_flush
	assert_samples flushes_per_release == 0 phase=alone
	assert_samples flushes_per_release == 1 phase=mirrored
}
