#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# A command that runs out of memory says so and fails. It never passes off part
# of its answer as the whole.

load cli
load mock-host

setup_file() {
	cc -shared -fPIC -o "$BATS_FILE_TMPDIR/fail-alloc.so" "$FIXTURES/fail-alloc.c"
}

setup() {
	mock_host
	mock_qemu 11 café
	head -n 7 "$FIXTURES/stock.records" >records
	echo 'end status=ok' >>records
	unstall bench --records records --json a.json >/dev/null
}

# sweep ARGUMENT...: runs unstall with each of its allocations failing in turn.
# Its output, less the digits, which hold times, must be whole unless it failed.
# This is a shell of its own because bats makes every line slow.
sweep() {
	LIBRARY=$BATS_FILE_TMPDIR/fail-alloc.so bash -s -- "$@" <<-'EOF'
		try() {
			FAIL_ALLOC=$1 FAIL_ALLOC_MARK=mark-$1 LD_PRELOAD=$LIBRARY \
				unstall "${@:2}" >out 2>err </dev/null
			answer="status $?"
			read -rd '' out <out
			read -rd '' err <err
			out=${out//[0-9.]/}
		}
		try 0 "$@"
		right="$answer $out $err" failures=0
		for ((n = 1; ; n++)); do
			try $n "$@"
			if [[ ! -e mark-$n ]]; then
				break
			elif [[ $answer == 'status 1' && $err == *memory* ]]; then
				failures=$((failures + 1))
			elif [[ "$answer $out $err" != "$right" ]]; then
				echo "allocation $n: $answer: $err"
				cat out
				exit 1
			fi
		done
		echo "$failures of $n allocations were needed"
		((failures > 20))
	EOF
}

@test "compare is whole, or fails for lack of memory" {
	sweep compare a.json a.json
}

@test "bench is whole, or fails for lack of memory" {
	sweep bench --records records --json /dev/stdout
}

@test "top is whole, or fails for lack of memory" {
	sweep top --once --interval 10ms
}

@test "metrics is whole, or fails for lack of memory" {
	sweep metrics --interval 10ms
}

@test "wss is whole, or fails for lack of memory" {
	sweep wss --json
}

@test "check is whole, or fails for lack of memory" {
	sweep check --json
}

# Only output this long makes the libraries' own buffers grow.
@test "a long table is whole under any limit on memory, or compare fails" {
	jq '.runs[0].cases[0].phases.control.metrics =
		([range(2000) | {key: "\("m" * 200)\(.)", value: [1]}] | from_entries)' a.json >long.json
	unstall compare long.json a.json >whole
	for ((kib = 4096; ; kib += 128)); do
		if prlimit --as=$((kib << 10)) unstall compare long.json a.json >out 2>err; then
			break
		fi
		[[ -s err ]] && ((kib < 65536))
	done
	cmp whole out
	((kib > 4096))
}
