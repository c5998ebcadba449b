#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# unstall wss through DAMON, on a mock host where DAMON's files are plain ones.
# shellcheck disable=SC2016,SC2030,SC2031,SC2086

load cli
load mock-host
load mock-pages

DAMON=sys/kernel/mm/damon/admin/kdamonds
CONTEXT=$DAMON/0/contexts/0

# Every file that the kernel would make for two targets of eight pages.
mock_damon() {
	local files=(
		"$DAMON"/0/{state,contexts/nr_contexts}
		"$CONTEXT"/{operations,schemes/nr_schemes,targets/nr_targets}
		"$CONTEXT"/monitoring_attrs/{intervals/{sample,aggr,update}_us,nr_regions/{min,max}}
		"$CONTEXT"/schemes/{0,1}/{action,access_pattern/{sz,age}/max,tried_regions/total_bytes}
		"$CONTEXT"/schemes/{0,1}/filters/{nr_filters,0/{type,matching,damon_target_idx}}
		"$CONTEXT"/targets/{0,1}/{pid_target,regions/{nr_regions,{0..8}/{start,end}}}
	)

	files=("${files[@]/#/root/}")
	mkdir -p "${files[@]%/*}"
	touch "${files[@]}"
	put $DAMON/nr_kdamonds 0
}

# small_vm PID NAME: its RAM is eight resident pages.
small_vm() {
	mock_qemu "$1" "$2"
	printf '10000000-%x rw-p 00000000 00:00 0\n' $((0x10000000 + 8 * PAGE)) >"root/proc/$1/maps"
	PID=$1 map {64..71}
}

# idle TARGET N: DAMON finds that many of its pages idle, and the one at address 0.
idle() {
	put "$CONTEXT/schemes/$1/tried_regions/total_bytes" $((($2 + 1) * PAGE))
}

setup() {
	mock_host
	mock_damon
	small_vm 11 web
	words proc/kpageflags 64 $LRU $LRU $LRU $LRU $LRU $LRU $LRU $LRU
	idle 0 5
}

teardown() {
	kill -KILL "${pid-}" 2>/dev/null || :
}

measure() {
	unstall wss --window 10ms "$@"
}

reads() {
	[[ $(<"root/$1") == "$2" ]]
}

is_released() {
	reads $DAMON/0/state off && reads $DAMON/nr_kdamonds 0
}

# Starts a long run, and sets $pid and $worker once DAMON is on.
start() {
	: >"root/$DAMON/0/state"
	env --default-signal setsid unstall wss --window 10m >run.out 2>&1 3>&- &
	pid=$!
	await reads $DAMON/0/state on
	worker=$(pgrep -P $pid)
}

# sampled TARGET: the numbers of the pages that were given to DAMON.
sampled() {
	local n regions=root/$CONTEXT/targets/$1/regions

	for ((n = 1; n < $(<"$regions/nr_regions"); n++)); do
		echo $((($(<"$regions/$n/start") - 0x10000000) / PAGE))
	done | xargs
}

@test "a small VM has every page watched, and no error" {
	run -0 measure --json
	holds ".method == \"damon\" and .working_set_bytes == 3 * $PAGE and .error_bytes == 0"
	holds ".resident_bytes == 8 * $PAGE and .pages_sampled == 8 and .lower_bound == false"
	[ "$(sampled 0)" = '0 1 2 3 4 5 6 7' ]
	reads $CONTEXT/targets/0/pid_target 11
	reads $CONTEXT/schemes/0/action stat
	reads $CONTEXT/monitoring_attrs/intervals/sample_us 10000
	is_released
}

@test "--rate bounds the sample, where one page stands for each stride" {
	idle 0 1
	run -0 measure --json --rate 8
	[[ $(sampled 0) == [0-3]' '[4-7] ]]
	holds ".working_set_bytes == 4 * $PAGE and .error_bytes >= 4 * $PAGE and .pages_aged == 8"
	run -0 measure --rate 8
	row 'working set .*, give or take .*'
	row 'estimate from 2 pages .*'
}

@test "merged pages are left out of the sample, and hugetlb is not" {
	words proc/kpageflags 64 $LRU $((LRU | KSM)) $LRU $LRU $((HUGETLB | HEAD)) $TAIL $TAIL $TAIL
	run -0 measure --json
	[ "$(sampled 0)" = '0 2 3 4 5 6 7' ]
	holds ".untracked_bytes == $PAGE and .in_huge_pages_bytes == 4 * $PAGE"
}

@test "idle page tracking comes first, and leaves only hugetlb to DAMON" {
	put $BITMAP ''
	run -0 measure --json
	holds '.method == "idle" and .error_bytes == 0'
	reads $DAMON/0/state ''
	words proc/kpageflags 64 $((HUGETLB | HEAD)) $TAIL $TAIL $TAIL $TAIL $TAIL $TAIL $TAIL
	run -0 measure --json
	holds '.method == "damon"'
}

@test "--all gives each VM its own answer from one kdamond" {
	small_vm 12 db
	idle 1 2
	run -0 measure --all --json
	holds --slurp "map([.name, .working_set_bytes / $PAGE]) == [[\"db\", 3], [\"web\", 6]]"
	reads $CONTEXT/targets/1/pid_target 11
	reads $CONTEXT/schemes/1/filters/0/damon_target_idx 1
}

@test "no answer from DAMON is not taken for a busy guest" {
	put $CONTEXT/schemes/0/tried_regions/total_bytes 0
	run -3 measure
	has 'DAMON gave no answer'
	is_released
}

@test "another user's kdamond is left as it is, running or not" {
	put $DAMON/nr_kdamonds 1
	before=$(find root/sys -printf '%p %T@\n')
	run -3 measure
	has 'another program, such as damo, has set DAMON up'
	has "echo 0 > /$DAMON/nr_kdamonds"
	[ "$(find root/sys -printf '%p %T@\n')" = "$before" ]
}

@test "a kdamond that took the place of ours is not removed" {
	start
	put $CONTEXT/monitoring_attrs/intervals/update_us 1000000
	kill $pid
	wait $pid || :
	reads $DAMON/0/state on
	reads $DAMON/nr_kdamonds 1
}

@test "wss and check name the kernel's own user of DAMON, and how to stop it" {
	local switch=sys/module/damon_stat/parameters/enabled

	put $switch Y
	for command in wss check; do
		run unstall $command
		has "the kernel's own damon_stat"
		has "echo N > /$switch"
	done
	run -3 --separate-stderr measure --json
	holds '.working_set_bytes == null and (.remedy | contains("damon_stat"))'
	reads $DAMON/0/state ''

	put $switch N
	run unstall check --json
	holds '.wss == {method: "damon", unknown: null, remedy: null}'
}

@test "with neither method, wss and check say which kernel would do" {
	rm -r root/sys/kernel/mm/damon
	run -3 measure
	has CONFIG_IDLE_PAGE_TRACKING
	has CONFIG_DAMON_SYSFS
	run unstall check --json
	holds '.wss | .method == null and (.remedy | contains("kernel-deb"))'
}

@test "without sysfs, wss and check do not blame the kernel" {
	rm -r root/sys/kernel/mm
	run -3 measure
	has 'there is no /sys/kernel/mm'
	run unstall check --json
	holds '.wss | .method == null and (.remedy | startswith("mount"))'
}

@test "a DAMON that is too old, or a window that is too long, leaves nothing behind" {
	run -3 unstall wss --window 16m
	has 'more than 15 minutes'
	rm root/$CONTEXT/schemes/0/filters/0/damon_target_idx
	run -3 measure
	has 'older than that of Linux 6.6'
	is_released
}

@test "DAMON is free by the time that a signal has ended wss" {
	for signal in INT TERM HUP; do
		start
		kill -$signal $pid
		status=0
		wait $pid || status=$?
		[ "$(kill -l $status)" = $signal ]
		is_released
	done
}

@test "DAMON is freed when wss's process group, or its worker, is killed outright" {
	start
	kill -KILL -- -$pid
	await gone "$worker"
	is_released

	start
	kill -KILL "$worker"
	wait $pid || [ $? = 3 ]
	is_released
}

@test "if both are killed, check reports it and the next run cleans up" {
	start
	run -3 measure
	has "another 'unstall wss' is using DAMON"
	run unstall check --json
	holds '.leftovers == []'

	kill -STOP $pid
	kill -KILL "$worker" $pid
	await gone "$worker"
	await gone $pid
	run -1 unstall check --json
	holds '[.leftovers[].kind] == ["damon"]'
	run -1 unstall check
	has "echo off > /$DAMON/0/state"
	run -0 measure
	is_released
}
