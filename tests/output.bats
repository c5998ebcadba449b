#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# What every command does with its output files, and when it cannot write.
# shellcheck disable=SC2016,SC2086,SC2094

load cli
load mock-host

METRICS='unstall metrics --interval 10ms --output'
BENCH='unstall bench --records records --json'

setup() {
	mock_host
	mock_qemu 11 web
	cp "$FIXTURES/stock.records" records
	cp "$FIXTURES/result-v1.json" a.json
}

@test "every command fails, and says why, if its output cannot be written" {
	while read -r command; do
		run -1 limited bash -c "exec unstall $command >/dev/full"
		has "No space left on device"
		run -1 limited bash -c "exec unstall $command >&-"
		has "Bad file descriptor"
	done <<-'EOF'
		--help
		--version
		check
		check --json
		check --help
		top --interval 10ms
		top --interval 10ms --json
		top --version
		wss --json
		metrics --interval 10ms
		bench --records records
		compare a.json a.json
		compare a.json a.json --markdown
		lab --help
	EOF
}

@test "top stops at a full disk when one sample is larger than its buffer" {
	for pid in {21..40}; do
		mock_qemu "$pid" "$(printf %0250d "$pid")"
	done
	run -1 limited bash -c 'exec unstall top --interval 10ms >/dev/full'
	has "cannot write to standard output: No space left on device"
}

@test "a file that cannot be written whole is left as it was" {
	mkdir out
	echo before >out/file
	for command in "$METRICS" "$BENCH"; do
		run -1 bash -c "trap '' XFSZ; ulimit -f 1; $command out/file"
		has "cannot write out/file: File too large"
		[[ $(ls out) == file && $(<out/file) == before ]]
	done
}
