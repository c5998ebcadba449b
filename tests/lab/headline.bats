#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The scenario "all", and the table that unstall makes of its records.
# bats file_tags=no:arm64,no:riscv64,no:ppc64le
# shellcheck disable=SC2154

load lab

ALL='unstall-runner all --size=2M --repeats=1'

setup_file() {
	lab_command on "$ALL"
	lab_command off "$ALL --switch=all=0"
	lab_command large 'unstall-runner all --size=200G'
	lab_prepare 'write /proc/sys/vm/swappiness 0'
	lab_command hurried 'unstall-runner all --size=1M --repeats=1000000 --limit=1'
	lab_boot ours patched --cpus 1 --swap 16M --append kvm.check_stage2=0
}

# median LABEL off|on
median() {
	local -A columns=([off]=3 [on]=8)

	awk -F '\t' -v label="$1" -v column="${columns[$2]}" '$1 == label { print $column }' table
}

# falls LABEL: from about one or more, to well below that.
falls() {
	assert_number "$(median "$1" off)" '>=' 0.9 "$1, with the switches off"
	assert_number "$(median "$1" on)" '<=' 0.5 "$1"
}

@test "every row of the headline table is measured, and the switches make its gains" {
	cd "$BATS_TEST_TMPDIR"
	for side in off on; do
		lab_result ours $side
		assert_checks
		"$BUILD/unstall" bench --records - --json $side.json <<<"$output"
	done
	"$BUILD/unstall" compare --tsv off.json on.json >table
	awk -F '\t' '$3 == "" || $8 == "" { exit 1 }' table

	falls 'Reader: faults per page over a snapshot'
	falls 'Writer: faults per page after a snapshot'
	falls 'Restore: faults per resident page'
	falls 'Reclaim: TLB flushes per page evicted'
}

@test "a part that the host cannot run is skipped with the reason, and the others run" {
	lab_result ours hurried
	[[ $(record_values check reason name=reclaim result=skip) == *swappiness* ]]
	[[ $(record_values case part | xargs) == reader*restore_file\ reader_timed* ]]
	lab_result ours large 3
	[[ $(record_values check reason | sort -u) == too%20little%20memory%20is%20free ]]
}

@test "a host that is too slow for the limit repeats less, and says so" {
	lab_result ours hurried
	[[ $(grep -c 'had time for [0-9]* of 1000000 repeats' <<<"$stderr") == 7 ]]
	assert_checks name=copy_equals_memory_at_protection
}
