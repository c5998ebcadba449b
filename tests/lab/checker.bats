#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
#
# The checker looks at what it says it does. That it objects when it should is
# shown by tests/mutants.

load lab
load safety

# The matrix touches both sides of two unit edges and of the range's two ends,
# and the first and last page.
PROBES=10
HUGE_PAGES=3

setup_file() {
	local upgrade="$MATRIX --logging=off --action=r_to_rw"

	lab_command around "$upgrade --backing=anon"
	lab_map_around N
	lab_command on "$upgrade --backing=anon,hugetlb"
	lab_prepare 'write /sys/module/kvm/parameters/check_stage2 N'
	lab_command off "$upgrade --backing=anon"
	lab_boot main patched --cpus 1

	lab_command run "$upgrade --backing=anon"
	lab_boot stock stock --cpus 1
}

@test "a sweep checks each small entry once" {
	assert_matrix main on
	assert_samples most_entries == $PROBES backing=anon
}

# Only the probes exist in the host, so there is nothing else to map.
@test "a sweep checks entries that were mapped ahead, and each once" {
	assert_matrix main around
	assert_samples most_entries == $PROBES backing=anon
}

@test "a sweep checks a huge entry as one" {
	assert_matrix main on
	assert_samples most_entries == $HUGE_PAGES backing=hugetlb
}

# bats test_tags=no:riscv64,no:ppc64le
@test "the entries that an invalidation keeps are checked as it ends" {
	assert_matrix main on
	assert_samples entries_checked '>' 0 backing=anon
}

@test "with check_stage2 off, only sweeps check anything" {
	assert_matrix main off
	assert_samples entries_checked == 0
}

# bats test_tags=stock
@test "a kernel without the checker is a skip, not a pass" {
	lab_result stock run
	[[ $(record_values check result name=checker) == skip ]]
	[[ $output != *entries_swept* ]]
}
