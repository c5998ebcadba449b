#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# bats file_tags=no:x86_64,no:arm64,no:ppc64le
#
# Bugs of stock KVM on riscv. Each has a test that expects the stock kernel to
# fail, and so shows that the test of the fix would notice a relapse.

load ../lab/lab
load ../lab/regress

# The accessed bit is set by a fault, not by the hardware.
SVADE=rv64,h=true,svade=true,svadu=false

setup_file() {
	local variant

	for variant in stock patched; do
		lab_prepare 'write /proc/sys/vm/nr_hugepages 2'
		queue_cases logged_hugetlb pfn_mapping folio_reclaim folio_aging \
			young_again partial_unmap logging_ended logged_cow table_leak
		lab_boot "$variant" "$variant" --swap 32M

		queue_cases young_again logged_young_again
		lab_boot "$variant-svade" "$variant" --cpu "$SVADE"
	done
}

@test "reclaim of 64K folios is quiet" {
	passes patched folio_reclaim
}

# bats test_tags=stock
@test "expected failure on stock: reclaim of 64K folios warns" {
	need_base 7.3
	warns stock folio_reclaim kvm_age_gfn
}

@test "a folio stays if the guest uses only its last page" {
	need_base 7.3
	passes patched folio_aging
}

# bats test_tags=stock
@test "expected failure on stock: only a folio's first page is aged" {
	need_base 7.3
	fails stock folio_aging
}

@test "an aged page becomes young without a fault under Svadu" {
	passes patched young_again
	assert_samples faults '==' 0
}

@test "an aged page becomes young by one fault under Svade" {
	passes patched-svade young_again
	assert_samples faults_per_page '>' 0.5
	assert_samples faults_per_page '<=' 1
}

@test "an aged page can be written under Svade and dirty logging" {
	passes patched-svade logged_young_again
	assert_samples faults_per_page '>' 0.5
	assert_samples faults_per_page '<=' 1
}

# bats test_tags=stock
@test "expected failure on stock: a logged write to an aged page never ends" {
	need_base 7.3
	fails stock-svade logged_young_again
}

@test "discarding one page of a THP unmaps it" {
	passes patched partial_unmap
}

# bats test_tags=stock
@test "expected failure on stock: discarding one page of a THP warns" {
	need_base 7.3
	warns stock partial_unmap kvm_riscv_gstage_unmap_range
}

@test "a THP can be written after dirty logging" {
	passes patched logging_ended
}

# bats test_tags=stock
@test "expected failure on stock: a write to a THP after logging never ends" {
	need_base 7.3
	fails stock logging_ended
}

@test "dirty logging grants no write that the host did not" {
	passes patched logged_cow
}

# bats test_tags=stock
@test "expected failure on stock: dirty logging bypasses copy-on-write" {
	need_base 7.3
	fails stock logged_cow
}

@test "a hugetlb page can be written during dirty logging" {
	passes patched logged_hugetlb
}

# bats test_tags=stock
@test "expected failure on stock: a logged write to a hugetlb page fails KVM_RUN" {
	need_base 6.12
	fails stock logged_hugetlb
}

@test "the guest reads a PFN mapping as the host does" {
	passes patched pfn_mapping
}

@test "page tables are freed with the VM" {
	passes patched table_leak
}

# bats test_tags=stock
@test "expected failure on stock: page tables outlive the VM" {
	fails stock table_leak
}
