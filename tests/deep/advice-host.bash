# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Runs inside the Debian host, for host-advice.bats. "advice-host FUNCTION ARGS..."
# calls one.
set -eu

DAMON=/sys/kernel/mm/damon/admin/kdamonds
CONTEXT=$DAMON/0/contexts/0

# check, beside libvirt's guests

# report CONCERN STEP: the VM web and that concern, if it has it. Sets $report.
report() {
	report=$(unstall check --json | jq -c --arg name "$1" --arg step "$2" \
		'{$step, vm: .vms[] | select(.name == "web"),
		  concern: (.concerns | map(select(.name == $name))[0])}')
	echo "$report"
}

# follow CONCERN FIELD
follow() {
	local command

	command=$(jq -r ".concern.$2" <<<"$report")
	report "$1" "$(sh -c "$command" >&2 && echo "$2")"
}

# cycle CONCERN 'CAUSE' 'REPAIR': runs check's command, and then its undo.
cycle() {
	local before

	sh -c "$2" >&2
	report "$1" before
	before=$report
	follow "$1" command
	report=$before
	follow "$1" undo
	sh -c "$3" >&2
}

scope_of_web() {
	cut -d/ -f3 "/proc/$(</run/libvirt/qemu/web.pid)/cgroup"
}

# unit_cycle CONCERN SETTING RESET
unit_cycle() {
	local command

	command="systemctl set-property --runtime '$(scope_of_web)'"
	cycle "$1" "$command $2" "$command $3"
}

swapped() {
	virsh suspend web >&2
	echo 64M >"/sys/fs/cgroup/machine.slice/$(scope_of_web)/memory.reclaim" || :
	report swap before
	unstall check >&2 || :
	follow swap command
	virsh resume web >&2
}

# wss, beside guests of wss-guest.c

# start NAME BACKING MIB PATTERN HOT_MIB
start() {
	read -r _ < <(exec wss-guest --name "$@" 2>/tmp/guest-errors)
}

stop_guests() {
	pkill -x wss-guest
	while compgen -G '/sys/kernel/debug/kvm/*-*' >/dev/null; do sleep 0.1; done
}

# Each name ends in the working set, in MiB.
known_sets() {
	echo 16 >/proc/sys/vm/nr_hugepages
	start contiguous-32 small 128 contiguous 32
	start scattered-32 small 128 scattered 32
	start strided-16 memfd 64 strided 16
	start hugetlb-8 hugetlb 32 contiguous 8
	unstall wss --all --window 5 --json
	stop_guests
}

large_set() {
	start scattered-64 sparse 1024 scattered 64
	unstall wss --window 5 --json
	stop_guests
}

# DAMON takes longer to age the pages than the window lasts.
short_window() {
	start idle-1 small 128 contiguous 1
	unstall wss --window 10ms --json
	stop_guests
}

# One more than a kdamond takes.
crowd() {
	local n

	for ((n = 0; n < 65; n++)); do
		start "vm$n-$((n % 2 + 1))" sparse 10 contiguous $((n % 2 + 1))
	done
	unstall wss --all --window 5 --rate 100000 --json
	stop_guests
}

await_kdamond() {
	until pgrep kdamond >/dev/null; do
		kill -0 $!
		sleep 0.1
	done
}

# state LABEL
state() {
	echo "$1: $(<$DAMON/nr_kdamonds) $(pgrep -c kdamond || :)"
}

start_wss() {
	unstall wss --rate 4000 "$@" >/tmp/wss 2>&1 &
	await_kdamond
}

killed() {
	start small-1 small 8 contiguous 1
	start_wss --window 10m
	kill $!
	wait $! || :
	state terminated

	start_wss --window 10m
	pkill -KILL -x unstall
	while pgrep -x wss-damon >/dev/null; do sleep 0.1; done
	state killed

	start_wss --window 10m
	kill -STOP $!
	pkill -KILL -x 'wss-damon|unstall'
	wait $! || :
	state abandoned
	echo "check: $(unstall check --json | jq -r '.leftovers[].kind')"
	unstall wss --window 1 --rate 4000 >/dev/null
	state recovered
	stop_guests
}

vm_exits() {
	start stays-1 small 8 contiguous 1
	start leaves-1 small 8 contiguous 1
	start_wss --all --window 5 --json
	pkill -n -x wss-guest
	wait $! || :
	grep '^{' /tmp/wss
	stop_guests
}

damon_settings() {
	grep -rs '' $DAMON || :
}

# refused LABEL: wss does not run, and DAMON is as it was.
refused() {
	local before status=0

	before=$(damon_settings)
	unstall wss --window 1 2>&1 || status=$?
	if [[ $(damon_settings) == "$before" ]]; then
		echo "$1: $status, untouched"
	fi
}

other_users() {
	start small-1 small 8 contiguous 1
	echo 1 >$DAMON/nr_kdamonds
	echo 1 >$DAMON/0/contexts/nr_contexts
	echo paddr >$CONTEXT/operations
	echo 1 >$CONTEXT/targets/nr_targets
	refused stopped
	echo on >$DAMON/0/state
	refused running
	echo off >$DAMON/0/state
	echo 0 >$DAMON/nr_kdamonds

	echo Y >/sys/module/damon_reclaim/parameters/enabled
	refused module
	echo N >/sys/module/damon_reclaim/parameters/enabled
	stop_guests
}

# What wss says as the host is, and then, after its remedy, under NUMA balancing.
as_booted() {
	local command

	start scattered-16 small 64 scattered 16
	unstall wss --json | tee /tmp/wss
	unstall check --json | jq -c .wss
	command=$(jq -r .remedy /tmp/wss | cut -sd"'" -f2 | grep '^echo') || command=''
	if [[ -n $command ]]; then
		sh -c "$command"
		balanced
	fi
	stop_guests
}

balanced() {
	echo 1 >/proc/sys/kernel/numa_balancing
	unstall wss --window 2 --rate 16000 --json
	echo 0 >/proc/sys/kernel/numa_balancing
}

under_balancing() {
	start scattered-16 small 64 scattered 16
	balanced
	stop_guests
}

"$@"
