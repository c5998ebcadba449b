#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
#
# Every interleaving of tests/models/late_flush.pml and of its supplement for Linux
# 6.12, as they are and with each mistake.

load ../models/spin

# assert_loses_write MISTAKE
assert_loses_write() {
	spin_verify late_flush-6.12 "-D$1"
	[[ $output == *'assertion violated no_write_lost'* ]]
}

# assert_breaks MISTAKE PROPERTY: the second is a regular expression.
assert_breaks() {
	spin_verify late_flush "-D$1"
	[[ $output =~ 'assertion violated '($2) ]]
}

# What a batch breaks first depends on the order of the search.
ANY_FATE='written_out_whole|copied_whole|freed_unreachable|one_frame_in_use'

@test "a late flush is paid before anything relies on the guest's TLB" {
	spin_verify late_flush
	assert_verified
	[[ $output =~ 'unreached in proctype reclaimer'[[:space:]]+'(0 of' ]]
	[[ $output =~ 'unreached in proctype changer'[[:space:]]+'(0 of' ]]
}

@test "a page that is written out, copied or freed unpaid is still in the guest's reach" {
	assert_breaks UNPAID=WRITE_OUT written_out_whole
	assert_breaks UNPAID=COPY copied_whole
	assert_breaks UNPAID=FREE freed_unreachable
}

@test "a folio that is unlocked unpaid leaves the guest with two frames for a page" {
	assert_breaks UNPAID=REFAULT one_frame_in_use
}

@test "a batch must pay even if the host's entry was clean, or if it zapped nothing" {
	assert_breaks PAY_WITH_HOST "$ANY_FATE"
	assert_breaks PAY_OWN_ZAPS "$ANY_FATE"
}

@test "an invalidation that does not pay, or pays before mmu_lock, lets a write through" {
	assert_breaks UNPAID=INVALIDATION protection_holds
	assert_breaks PAY_BEFORE_LOCK protection_holds
}

@test "dirty logging misses a write if it starts unpaid, or allows a new debt" {
	assert_breaks UNPAID=LOGGING every_write_logged
	assert_breaks LATE_WHILE_LOGGING every_write_logged
}

@test "write tracking that does not pay misses a write" {
	assert_breaks UNPAID=TRACKING every_write_tracked
}

@test "a slot that is deleted unpaid stays in the guest's reach" {
	assert_breaks UNPAID=DELETION slot_unreachable
}

@test "a debt that is recorded after mmu_lock is dropped is missed" {
	assert_breaks OWED_AFTER_UNLOCK "$ANY_FATE|protection_holds|every_write_tracked"
}

@test "a debt that is marked paid before the flush, or sampled after it, is lost" {
	assert_breaks PAID_EARLY "$ANY_FATE"
	assert_breaks SAMPLED_LATE "$ANY_FATE"
}

@test "on 6.12, a write between the zap and the flush finds the folio dirty" {
	spin_verify late_flush-6.12
	assert_verified
	[[ $output =~ 'unreached in proctype reclaimer'[[:space:]]+'(0 of' ]]
	[[ $output =~ 'unreached in proctype writeback'[[:space:]]+'(0 of' ]]
}

@test "on 6.12, a dirty entry that goes or is cleaned must dirty the folio" {
	assert_loses_write LATE_ZAP_FORGETS
	assert_loses_write CLEANING_FORGETS
}

@test "on 6.12, whoever cleans a folio must hold its lock or have paid" {
	assert_loses_write WRITEBACK_UNLOCKED
	assert_loses_write LAZY_FREE_UNPAID
}
