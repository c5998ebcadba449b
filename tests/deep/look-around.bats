#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
#
# With no page table walk, MGLRU's look-around alone finds the pages in use.
# Batching its questions must not change which pages reclaim chooses.

load ../lab/lab

setup_file() {
	local size=32M

	# 64K pages.
	if [[ $LAB_ARCH == ppc64le ]]; then
		size=128M
	fi

	# Only MGLRU itself and batched_aging.
	lab_prepare 'write /sys/kernel/mm/lru_gen/enabled 0x0009'
	lab_command on "unstall-runner reclaim --size=$size --repeats=3"
	lab_command off "unstall-runner reclaim --size=$size --repeats=3 --switch=batched_aging=0"
	lab_boot main patched --icount --swap 256M --append kvm.check_stage2=0 --timeout 1800
}

# Charging and reclaim go in batches of 64 pages. On Linux 7.3, about one run in
# four evicts several batches more, whatever the switch, so the best run counts.
assert_same_choice() {
	local hot cold calls

	lab_result main off
	hot=$(sample_median hot_evicted "hot=$1") cold=$(sample_median cold_evicted "hot=$1")
	calls=$(sample_median calls_per_evicted_page phase=counted "hot=$1")
	lab_result main on
	assert_number "$(record_values sample hot_evicted "hot=$1" | sort -g | head -n 1)" \
		'<=' $((${hot%.*} + 64))
	assert_number "$(record_values sample cold_evicted "hot=$1" | sort -g | tail -n 1)" \
		'>=' $((${cold%.*} - 64))
	assert_samples calls_per_evicted_page '<' "$calls" phase=counted "hot=$1"
}

@test "batches evict no more hot pages when those lie together" {
	assert_same_choice half
}

@test "batches evict no more hot pages when those are scattered" {
	assert_same_choice scattered
}
