#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# bats file_tags=stock,no:riscv64,no:ppc64le
#
# The stock kernel fails the cases of tests/lab/x86.bats and arm64.bats that are
# about its own bugs, which shows that those tests would notice a relapse.

load ../lab/lab
load ../lab/regress

# The window is some instructions wide, and a busy machine can miss it for a run.
USERFAULT_ATTEMPTS=$(seq 4)

setup_file() {
	local attempt

	for attempt in $USERFAULT_ATTEMPTS; do
		lab_command "userfault-$attempt" 'unstall-runner regress --case=false_userfault'
	done
	queue_cases moving_soft_dirty
	lab_boot racing stock --numa --timeout 900

	queue_cases ring_signal eager_split
	lab_boot paced stock --icount

	queue_cases ring_block logged_fetch
	lab_boot old stock --cpus 1

	lab_prepare 'write /proc/sys/vm/nr_hugepages 1'
	queue_cases block_tags folio_tags
	lab_boot mte stock --cpus 1 --cpu mte --memory 768M

	queue_cases delayed_fault
	lab_boot delayed stock

	queue_cases delayed_fault
	lab_boot pkvm stock --cpu pkvm --memory 768M
}

# bats test_tags=no:arm64
@test "expected failure on stock: after an eager split a nested guest reads a freed page" {
	fails paced eager_split
}

# bats test_tags=no:x86_64
@test "expected failure on stock: a delayed fault hides a block's writes from the dirty log" {
	fails delayed delayed_fault
}

# bats test_tags=no:x86_64
@test "expected failure on stock: a delayed fault hides a block's writes under pKVM" {
	fails pkvm delayed_fault
}

# bats test_tags=no:arm64
@test "expected failure on stock: releasing a page raises a minor fault on it" {
	for attempt in $USERFAULT_ATTEMPTS; do
		lab_load racing "userfault-$attempt"
		record_values check result name=false_userfault
	done >"$BATS_TEST_TMPDIR/results"
	grep -qx fail "$BATS_TEST_TMPDIR/results" ||
		fail "unexpected pass: false_userfault is fixed in this stock kernel"
}

# bats test_tags=no:arm64
@test "expected failure on stock: soft-dirty bits miss a write to a page that was moving" {
	fails racing moving_soft_dirty
}

# bats test_tags=no:arm64
@test "expected failure on stock: a signal during the reset of a dirty ring loses writes" {
	need_base 7.3
	fails paced ring_signal
}

# bats test_tags=no:x86_64
@test "expected failure on stock: a dirty ring misses pages written in a block" {
	fails old ring_block
}

# bats test_tags=no:x86_64
@test "expected failure on stock: fetching from many blocks during dirty logging warns" {
	need_base 6.12
	warns old logged_fetch kvm_mmu_memory_cache_alloc
}

# bats test_tags=no:x86_64
@test "expected failure on stock: a block that a permission fault maps loses MTE tags" {
	fails mte block_tags
}

# bats test_tags=no:x86_64
@test "expected failure on stock: a hugetlb page keeps its last owner's MTE tags" {
	need_base 7.3
	fails mte folio_tags
}
