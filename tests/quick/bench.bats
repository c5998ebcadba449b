#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The command line and unstall bench, against a mock runner.
# shellcheck disable=SC2016

load cli

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	mkdir out
	export UNSTALL_ROOT=$PWD/root UNSTALL_RUNNER=$PWD/runner RECORDS=$FIXTURES/stock.records
	mock 'printf "%s\n" "$@" >args; cat "$RECORDS"'
}

teardown() {
	close_terminal
}

mock() {
	printf '#!/bin/bash\n%s\n' "$1" >runner
	chmod +x runner
}

# Half a run, then it waits to be stopped, and leaves a trace of that.
mock_endless() {
	mock 'trap "touch tidied; exit 1" TERM; head -n 15 "$RECORDS"
	      echo $$ >pid; while :; do sleep 0.1; done'
}

@test "every command has --help and --version" {
	run -0 unstall --version
	row 'unstall [0-9][0-9A-Za-z.+~]*'
	commands=$(unstall --help | sed -n 's/^  \([a-z]\+\) .*/\1/p')
	[[ $commands == *bench* ]]
	for command in $commands; do
		run -0 unstall "$command" --help
		has "Usage: unstall $command"
		run -0 unstall "$command" --version
		row 'unstall [0-9][0-9A-Za-z.+~]*'
	done
}

@test "misuse exits with 2 and names the fault" {
	run -2 unstall
	run -2 unstall bnech
	has "unknown command 'bnech'"
	run -2 unstall bench
	has "no scenario given"
	run -2 unstall bench snapshot --json
	has "--json needs a file name"
	run -2 unstall bench snapshot mprotect
	has "unexpected argument 'mprotect'"
	run -2 unstall bench --records "$RECORDS" --size=1M
	has "--size=1M"
}

@test "options that are not ours reach the runner as --key=value" {
	run -0 unstall bench snapshot --size 512M --json out/r.json --name='a b'
	[ "$(<args)" = $'snapshot\n--size=512M\n--name=a b' ]
	run -0 unstall bench snapshot --help
	[ "$(<args)" = $'snapshot\n--help' ]
	run -0 unstall bench --list
	[ "$(<args)" = --list ]
}

@test "--all, --force, --dry-run and --restore take no value" {
	run -0 unstall bench --all --force numa
	[ "$(<args)" = $'numa\n--force' ]
	mock 'echo "$*"'
	run -0 unstall bench --dry-run numa --size 8M
	[ "$output" = 'numa --dry-run --size=8M' ]
	run -0 unstall bench --restore
	[ "$output" = --restore ]
	run -2 unstall bench --restore numa
}

@test "the runner is found beside the command and in libexec" {
	unset UNSTALL_RUNNER
	mkdir -p usr/bin usr/libexec/unstall
	cp "$BUILT/unstall" usr/bin
	mv runner usr/libexec/unstall/unstall-runner
	run -0 usr/bin/unstall bench snapshot
	mv usr/libexec/unstall/unstall-runner usr/bin
	run -0 usr/bin/unstall bench snapshot
	UNSTALL_RUNNER=./absent run -1 unstall bench snapshot
	has "cannot run ./absent: No such file"
}

@test "the table has medians and spreads, and marks what is emulated or inferred" {
	run -0 unstall bench snapshot
	row 'p99 latency \* 500 ns ±4%'
	row 'p99 latency \* 80 us ±13%'
	row 'TLB flushes \(inferred\) 4096'
	has "not a hardware result"
	lacks $'\e'
}

@test "times from real hardware are not labelled emulated" {
	run -0 unstall bench --records - < <(sed s/emulated=1/emulated=0/ "$RECORDS")
	lacks emulat
	lacks '*'
}

@test "one bad repeat shows, and fails the run, although the median is 0" {
	run -1 unstall bench --records - < <(sed '7s/wrong_bytes=0/wrong_bytes=3/' "$RECORDS")
	row 'wrong bytes 0 \(0 to 3\)'
}

@test "the result file is still version 1" {
	unstall bench snapshot --json out/r.json
	diff <(jq 'del(.tool)' out/r.json) <(jq 'del(.tool)' "$FIXTURES/result-v1.json")
	[ "$(ls out)" = r.json ]
	unstall bench snapshot --json - | cmp - out/r.json
}

@test "concatenated records become one result, each run with its host" {
	cat "$RECORDS" "$FIXTURES/patched.records" >both
	unstall bench --records both --json - |
		jq -e '[.runs[].host.switches.keep_on_split] == [null, false]'
}

@test "records with a BOM and CRLF read the same" {
	sed '1s/^/\xef\xbb\xbf/; s/$/\r/' "$RECORDS" >windows
	diff <(unstall bench --records windows) <(unstall bench snapshot)
}

@test "a bad record is refused with its line" {
	while IFS='|' read -r edit message; do
		sed "$edit" "$RECORDS" >bad
		run -1 unstall bench --records bad --json out/r.json
		has "$message"
	done <<-'EOF'
		$d|bad: truncated
		d|bad: holds no run
		1d|bad:1: case record without a host
		2d|bad:5: sample record without a case
		6s/=500/=fast/|bad:6: p99_ns: 'fast' is not a number
		6s/=500/=nan/|bad:6: p99_ns: 'nan' is not a number
		6s/$/ p99_ns=1/|bad:6: p99_ns is given twice
		6s/phase=control//|bad:6: sample record without phase=
		2s/anon/%4/|bad:2: bad %XX escape
		2s/ /\r/|bad:2: a carriage return inside the line
		12s/99=/199=/|bad:12: 199 is not a percentile
		5i[ 1.0] Oops|bad:5: '[' does not start a record
		5ihost arch=a kernel=b|bad:5: the run before this one is truncated
	EOF
	[ -z "$(ls out)" ]
}

@test "outside text stays text" {
	sed '2s/anon/%1b[2J%0a%ff%22/' "$RECORDS" >odd
	run -0 unstall bench --records odd --json out/r.json
	has 'backing \x1b[2J\x0a\xff"'
	[ "$(jq -r '.runs[0].cases[0].parameters.backing' out/r.json)" = '\x1b[2J\x0a\xff"' ]
}

@test "a runner that gives up passes on its message and status" {
	echo old >out/r.json
	for code in 1 2 3; do
		mock "echo 'cannot open /dev/kvm' >&2; exit $code"
		run "-$code" unstall bench snapshot --json out/r.json
		[ "$output" = "cannot open /dev/kvm" ]
	done
	mock 'head -n 1 "$RECORDS"; echo end status=failed; exit 1'
	run -1 unstall bench snapshot --json out/r.json
	[ "$(<out/r.json)" = old ]
}

@test "a runner that dies or stops short is a failure" {
	mock 'head -n 9 "$RECORDS"; kill -KILL $$'
	run -1 unstall bench snapshot --json out/r.json
	has "the runner was killed"
	mock 'head -n 9 "$RECORDS"'
	run -1 unstall bench snapshot --json out/r.json
	has truncated
	[ -z "$(ls out)" ]
}

@test "a failed check fails the run, and a skipped one is named" {
	mock 'sed "s/result=pass/result=fail reason=page%207/" "$RECORDS"'
	run -1 unstall bench snapshot --json out/r.json
	has "check saved_copy failed: page 7"
	[ -s out/r.json ]
	mock 'sed "s/result=pass/result=skip reason=no%20uffd/" "$RECORDS"'
	run -0 unstall bench snapshot
	has "check saved_copy was skipped: no uffd"
	lacks passed:
}

@test "a run that could only skip says why" {
	mock 'head -n 1 "$RECORDS"; echo check name=numa result=skip reason=one%20node
	      echo end status=ok; exit 3'
	run -3 unstall bench numa
	has "check numa was skipped: one node"
}

@test "an output file that cannot be written is refused before the run" {
	run -1 unstall bench snapshot --json absent/r.json
	has "cannot write absent/r.json: No such file"
	run -1 unstall bench snapshot --json out
	has "Is a directory"
	[ ! -e args ]
}

@test "the result never replaces the records, by whatever name" {
	cp "$RECORDS" saved
	ln saved hard
	ln -s saved soft
	for name in saved ./saved out/../saved "$PWD/saved" hard soft; do
		run -2 unstall bench --records saved --json "$name"
		has "the output '$name' is the same file as the input 'saved'"
	done
	run -2 unstall bench --records soft --json saved
	run -2 bash -c 'unstall bench --records - --json saved <saved'
	run -2 bash -c 'unstall bench --records saved --json - >>saved'
	cmp saved "$RECORDS"
}

@test "a full disk is a failure" {
	run -1 unstall bench snapshot --json /dev/full
	has "No space left"
	run -1 bash -c 'unstall bench snapshot >/dev/full'
}

@test "a terminal gets a bar, and Ctrl-C leaves nothing behind" {
	mock_endless
	echo old >out/r.json
	terminal new-session -d bash --norc
	terminal send-keys "$BUILT/unstall bench snapshot --json out/r.json" Enter
	await screen_has '^\[#{15}\.{15}\] 1 of 2'
	await test -s pid
	terminal send-keys C-c
	await gone "$(<pid)"
	terminal send-keys 'echo "status $?"' Enter
	await screen_has 'status 130'
	run ! screen_has '1 of 2'
	[ "$(ls out)" = r.json ]
	[ "$(<out/r.json)" = old ]
}

@test "the runner gets to clean up however we are killed" {
	mock_endless
	for signal in TERM KILL; do
		rm -f pid tidied
		unstall bench snapshot --json out/r.json 3>&- &
		await test -s pid
		kill "-$signal" $!
		await gone "$(<pid)"
		[ -e tidied ]
	done
	[ -z "$(ls out)" ]
}

# mock_killed RESTORE THEN: a runner that leaves a journal, then runs THEN. For
# --restore it runs RESTORE.
mock_killed() {
	mkdir -p root/run/unstall
	mock 'if [[ $1 == --restore ]]; then '"$1"'; fi
	      touch root/run/unstall/host.journal; echo $$ >pid; '"$2"
}

@test "what a killed runner has changed is put back, or said to be left" {
	mock_killed 'touch restored; exit' 'kill -KILL $$'
	run -1 unstall bench numa
	[ -e restored ]
	lacks "not yet back"
	mock_killed 'exit 1' 'kill -KILL $$'
	run -1 unstall bench numa
	has "this host is not yet back as it was"
	has "unstall bench --restore"
}

@test "a child that outlives the runner does not hold up the restoring" {
	mock_killed 'touch restored; exit' 'sleep 600 & echo $! >orphan; kill -KILL $$'
	run timeout 60 unstall bench numa 3>&-
	kill "$(<orphan)"
	[ "$status" = 1 ]
	[ -e restored ]
}

@test "a runner that will not stop is killed, and cleaned up after" {
	mock_killed 'touch restored; exit' 'kill -STOP $$'
	unstall bench numa 3>&- &
	await test -s pid
	await grep -q '^State:.T' "/proc/$(<pid)/status"
	kill -TERM $!
	await gone $!
	gone "$(<pid)"
	[ -e restored ]
}
