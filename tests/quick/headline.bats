#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# unstall bench all, and compare of its files, against a mock runner. The fixtures
# are short runs in the x86_64 lab; their times mean nothing.
# shellcheck disable=SC2016

load cli

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	export UNSTALL_ROOT=$PWD/root UNSTALL_RUNNER=$PWD/runner
	export RECORDS=$FIXTURES/headline-stock.records
	mock 'cat "$RECORDS"'
	for side in stock patched; do
		unstall bench --records "$FIXTURES/headline-$side.records" --json - >$side.json
	done
}

mock() {
	printf '#!/bin/bash\n%s\n' "$1" >runner
	chmod +x runner
}

# Print the stock records as a host without swap would give them.
without_swap() {
	awk '$1 == "case" { skipped = /part=reclaim/ }
		!skipped { print }
		$1 == "host" { print "check name=reclaim result=skip reason=no%20swap" }' \
		"$FIXTURES/headline-stock.records"
}

@test "bench all shows each kind of guest in one table, with a figure in every row" {
	run -0 unstall bench all
	row 'Each guest: 16 MiB, 1 vCPU'
	row 'Reader: faults per page over a snapshot 2'
	row 'Writer: faults per page after a snapshot 1'
	row 'Restore: faults per resident page 1'
	row 'Reclaim: TLB flushes per page evicted 1'
	row 'Reclaim: time to evict a page \* .*'
	lacks 'not measured'
	run -0 unstall bench all --all
	has '[faults_per_page]'
}

@test "it saves a result of version 1 under the kernel's name, and never over another" {
	run -0 unstall bench all
	has "The result is in linux-$(uname -r).json"
	jq -e '.version == 1' "linux-$(uname -r).json"
	echo old >"linux-$(uname -r).json"
	unstall bench all
	cmp stock.json "linux-$(uname -r)-run2.json"
	[[ $(<"linux-$(uname -r).json") == old ]]

	rm linux-*
	unstall bench all --json mine.json
	unstall bench all --dry-run
	mock 'echo "cannot open /dev/kvm" >&2; exit 1'
	run -1 unstall bench all
	lacks 'The result'
	[[ $(echo ./*.json) == './mine.json ./patched.json ./stock.json' ]]
}

@test "compare prints the same rows for two such files, and the rest when asked" {
	run -0 unstall compare stock.json patched.json
	row 'Reader: faults per page over a snapshot 2 0 to zero'
	row 'Restore: faults per page of a cached file 1 0.0625 16.0x lower'
	row 'Each guest: 16 MiB, 1 vCPU'
	lacks 'A dash'
	has 'taken only once'
	run -0 unstall compare stock.json stock.json
	lacks 'taken only once'
	diff <(unstall compare --tsv stock.json patched.json | cut -f1) \
		<(unstall bench all | sed -nE 's/^  (.*[^ *])( \*)?  +[^ ].*/\1/p' | sed 's/ *$//')
	run -0 unstall compare --all stock.json patched.json
	lacks Reader:
	has 'after write protection'
	run -2 unstall compare --all --brief stock.json patched.json
}

@test "what a host could not run is missing, with the reason, and is never 0" {
	without_swap >records
	RECORDS=records run -0 unstall bench all --json stock.json
	row 'Reclaim: pages evicted while in use not measured'
	has 'reclaim was skipped: no swap'
	run -0 unstall compare stock.json patched.json
	row 'Reclaim: pages evicted while in use - 29 -'
	has 'reclaim was skipped: no swap'
	run -0 unstall compare stock.json stock.json
	row 'Reclaim: pages evicted while in use - - -'
}

@test "wrong bytes fail both commands, even in a part that has no row for them" {
	sed '/part=restore_file/,/^case/s/wrong_bytes=0/wrong_bytes=8/' "$RECORDS" >records
	RECORDS=records run -1 unstall bench all --json stock.json
	has 'had wrong bytes'
	run -1 unstall compare stock.json patched.json
}

@test "guests of different sizes, or a file of another scenario, give no ratio" {
	sed -i 's/"16777216"/"33554432"/' patched.json
	run -3 unstall compare stock.json patched.json
	lacks lower
	lacks 'Each guest'
	run -3 unstall compare stock.json "$FIXTURES/result-v1.json"
	lacks Reader:
}
