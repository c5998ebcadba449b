#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
#
# Pages that leave a running guest together cost it one flush. Only x86 batches.
#
# bats file_tags=no:arm64,no:riscv64,no:ppc64le

load lab

EVICT='unstall-runner evict --repeats=1 --parts=counted'

# Flushes are counted whether or not they find a vCPU running, so one CPU will do.
# From a smaller cgroup, Linux would take fewer pages at a time.
setup_file() {
	local off="$EVICT --switch=batch_flush=0"

	lab_command ordered "$EVICT --order=forward --size=8M"
	lab_command scattered "$EVICT --order=random --size=64M --stride=8"
	lab_command ordered-off "$off --order=forward --size=2M"
	lab_command scattered-off "$off --order=random --size=16M --stride=8"
	lab_boot ours patched --cpus 1 --numa --memory 512M --swap 16M
}

# assert_batched WAY: from one flush for each page, in address order and scattered.
assert_batched() {
	local command

	for command in ordered scattered; do
		lab_result ours $command
		assert_checks
		assert_samples tlb_flushes_per_page '<=' 0.07 "by=$1"
		lab_result ours $command-off
		assert_checks
		assert_samples tlb_flushes_per_page '>=' 0.99 "by=$1"
	done
}

@test "MGLRU flushes the guest once for many pages" {
	assert_batched mglru
}

@test "the classic LRU flushes the guest once for many pages" {
	assert_batched lru
}

@test "MADV_PAGEOUT flushes the guest once for many pages" {
	assert_batched pageout
}

@test "move_pages() flushes the guest once for many pages" {
	assert_batched move_pages
}

@test "compaction flushes the guest once for many pages" {
	assert_batched compaction
}
