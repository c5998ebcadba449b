#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# What every command does with its output files, and when it cannot write.
# shellcheck disable=SC2016,SC2086,SC2094

load cli
load mock-host

METRICS='unstall metrics --interval 10ms --output'
BENCH='unstall bench --records records --json'
PLOT='unstall compare a.json a.json --plot'

setup() {
	mock_host
	mock_qemu 11 web
	cp "$FIXTURES/stock.records" records
	cp "$FIXTURES/result-v1.json" a.json
}

# holds_output FILE: it has what one of the three commands writes.
holds_output() {
	grep -Eq '^unstall_up 1|"format": "unstall-|^</svg>' "$1"
}

log_was_added_to() {
	[[ $(head -n 1 log) == before && $(tail -n 1 log) == after ]] &&
		holds_output log
}

@test "an open descriptor is added to, under any of its names" {
	for command in "$METRICS" "$METRICS - --json --output" "$BENCH" "$PLOT"; do
		for name in /dev/stdout /dev/stderr /dev/fd/7 /proc/self/fd/7; do
			ln -sf "$name" link.svg
			echo before >log
			{ $command link.svg && echo after; } >>log 2>&1 7>&1
			log_was_added_to
			{ echo before && $command link.svg && echo after; } >log 2>&1 7>&1
			log_was_added_to
		done
	done
	for command in "$METRICS" "$BENCH"; do
		for name in /dev/stdout /dev/fd/1 /proc/thread-self/fd/1 "/proc/$BASHPID/fd/1"; do
			echo before >log
			{ $command "$name" && echo after; } >>log
			log_was_added_to
		done
	done
}

@test "a descriptor that is closed, or open for reading, is refused and left alone" {
	echo before >log
	ln -s /proc/self/fd/77 closed
	for command in "$METRICS" "$BENCH"; do
		run -1 $command /dev/fd/7 7<log
		has "cannot write /dev/fd/7: Bad file descriptor"
		run -1 $command closed
		[[ -L closed && $(<log) == before ]]
	done
}

@test "a FIFO is written to, and a symbolic link is followed, even to no file yet" {
	mkdir sub
	mkfifo fifo.svg
	ln -s new sub/link.svg
	ln -s loop.svg loop.svg
	for command in "$METRICS" "$BENCH" "$PLOT"; do
		cat fifo.svg >got 3>&- &
		$command fifo.svg
		wait $!
		holds_output got
		rm -f sub/new
		$command sub/link.svg
		$command sub/link.svg
		holds_output sub/new
		run -1 $command loop.svg
		has "Too many levels of symbolic links"
		[[ -p fifo.svg && -L sub/link.svg && -L loop.svg ]]
	done
}

@test "a plot never replaces one of its inputs" {
	cp a.json a.svg
	ln -s a.json link.svg
	echo 'p99 | metric=p99_ns' >rows.svg
	run -2 unstall compare a.json a.svg --plot ./a.svg
	has "the output './a.svg' is the same file as the input 'a.svg'"
	run -2 unstall compare a.svg a.json --plot link.svg
	run -2 unstall compare a.json - --plot a.svg <a.svg
	run -2 unstall compare a.json a.json --rows rows.svg --plot rows.svg
	cmp a.json a.svg
	cmp a.json "$FIXTURES/result-v1.json"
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
		lab boot --help
		lab group --help
		lab group list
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
