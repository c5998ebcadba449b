#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# unstall bench --records --merge. Every figure here is made up.
# shellcheck disable=SC2016

load cli

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	records 10 '100=90 1000=9 2000=1' >a
	records 30 '5000=1 50=899' >b
}

# records FAULTS BUCKETS: one run of one case.
records() {
	cat <<-EOF
		host arch=x86_64 kernel=7.3 cpus=2 page_size=4096 emulated=1
		case scenario=demo size=4096 backing=anon
		source metric=faults how=counter
		sample phase=read repeat=0 faults=$1
		latency phase=read 50=7
		histogram phase=read $2
		check name=restored result=pass reason=
		end status=ok
	EOF
}

merge() {
	unstall bench "${@/#/--records=}" --merge --json merged.json
}

# merged FILTER: it is true of the one run in merged.json.
merged() {
	jq -e ".runs | length == 1 and (.[0] | $1)" merged.json
}

@test "a case appears once, with a repeat for each run, from one file or several" {
	sed -i 's/size=4096 backing=anon/backing=anon size=4096/' b
	sed s/anon/thp/ a >other
	run -0 merge a other b
	merged '[.cases[].phases.read.metrics.faults] == [[10, 30], [10]]'
	merged '.status == "ok" and (.cases[0].checks | length == 1)'
	cat a other b | unstall bench --records - --merge --json - | cmp - merged.json
	run -0 unstall compare merged.json merged.json
}

@test "without --merge the runs stay apart, and each file must be whole" {
	unstall bench --records a --records b --json - |
		jq -e '[.runs[].cases[].phases.read | .latency_ns["50"], length] == [7, 2, 7, 2]'
	sed -i '$d' a
	run -1 unstall bench --records a --records b
	has 'a: truncated'
}

@test "a latency curve is over the reads of all runs" {
	run -0 merge a b
	merged '.cases[0].phases.read | keys == ["latency_ns", "metrics"]'
	merged '.cases[0].phases.read.latency_ns == {"10": 50, "25": 50, "50": 50, "75": 50,
		"90": 100, "95": 100, "98": 100, "99": 1000, "99.5": 1000, "99.9": 2000,
		"99.95": 5000, "99.99": 5000, "100": 5000}'
}

@test "a curve with no histogram is kept alone, and never passed off as that of all" {
	sed -i /^histogram/d a
	run -0 merge a
	merged '.cases[0].phases.read.latency_ns == {"50": 7}'
	run -0 merge a b
	has 'cannot be merged without histogram records'
	merged '.cases[0].phases.read | has("latency_ns") | not'
}

@test "a figure stays inferred if one run inferred it" {
	sed -i s/counter/inferred/ a
	run -0 merge a b
	merged '.cases[0].sources.faults == "inferred"'
}

@test "runs of different hosts are refused, with what differs" {
	while IFS='|' read -r edit message; do
		sed "1$edit" b >other
		run -1 merge a other
		has "other:1: cannot merge runs of different hosts: $message"
	done <<-'EOF'
		s/7.3/6.12/|kernel is 6.12 here, but 7.3 in the first run
		s/$/ switch.x=0/|switch.x is 0 here, but not stated
		s/ cpus=2//|cpus is not stated here, but 2
	EOF
	[ ! -e merged.json ]
}

@test "a run that failed or was cut short fails the merged one" {
	while IFS='|' read -r edit message; do
		sed "$edit" a >bad
		run -1 merge b bad b
		has "$message"
		merged '.status == "failed"'
	done <<-'EOF'
		s/status=ok/status=failed/|failed
		s/result=pass reason=/result=fail reason=page%207/|check restored failed: page 7
		$d|bad: a run was cut short
		d|bad: holds no run
		$acheck name=host result=fail reason=oops|check host failed: oops
	EOF
	sed '$d' a | cat - b >both
	run -1 merge both
	has 'both: a run was cut short'
}

@test "half of a number is not taken for a sample" {
	head -n 4 b | head -c -2 >half
	run -1 merge a half
	merged '.cases[0].phases.read.metrics.faults == [10]'
	head -c -1 b >whole
	run -0 merge a whole
}

@test "bad input is refused, and no input is replaced" {
	for bucket in x=1 5=-1 5=0.5; do
		records 1 $bucket >bad
		run -1 merge a bad
		has 'bad:6: '
	done
	run -1 merge /dev/null
	has 'holds no run'
	run -2 unstall bench --records a --records b --merge --json b
	run -2 unstall bench snapshot --merge
	has 'needs --records'
	[ ! -e merged.json ]
}
