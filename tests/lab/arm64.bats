#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# bats file_tags=no:x86_64,no:riscv64,no:ppc64le
#
# Bugs of stock KVM on arm64, and the cache and TLB maintenance that a kept
# mapping needs.

load lab
load regress

setup_file() {
	# The default processor has neither FWB nor DIC.
	queue_cases ring_block logged_fetch rollback_fetch
	lab_map_around N
	queue_cases clean_written
	lab_boot old patched --cpus 1

	lab_prepare 'write /proc/sys/vm/nr_hugepages 1'
	queue_cases block_tags folio_tags sparse_flush
	lab_boot new patched --cpus 1 --cpu mte --memory 768M

	queue_cases delayed_fault
	lab_boot racing patched

	queue_cases delayed_fault
	lab_boot pkvm patched --cpu pkvm --memory 768M
}

@test "a delayed fault on a page does not make a block writable" {
	passes racing delayed_fault
}

@test "a delayed fault on a page does not make a block writable under pKVM" {
	passes pkvm delayed_fault
}

@test "a dirty ring without a bitmap gets every page written in a block" {
	passes old ring_block
}

@test "fetching from many blocks during dirty logging raises no warning" {
	passes old logged_fetch
}

@test "the first fetch after write protection invalidates the instruction cache" {
	passes old rollback_fetch
}

@test "protecting again cleans exactly the pages that were written" {
	passes old clean_written
}

@test "a block that a permission fault maps keeps the guest's MTE tags" {
	passes new block_tags
}

@test "a hugetlb page keeps none of its last owner's MTE tags" {
	need_base 7.3
	passes new folio_tags
}

@test "a sparse invalidation flushes once for all its runs" {
	passes new sparse_flush
}
