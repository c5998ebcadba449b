# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2016
#
# Runs inside an emulated x86-64 host: "host-wide FUNCTION ARGS..." calls one of
# these. After each step they print "STEP: STATUS CHANGES", where CHANGES counts
# the lines of state() that differ from those at the start.
set -u
shopt -s nullglob
exec 2>&1
cd "$(mktemp -d)" || exit

KSM=/sys/kernel/mm/ksm
TINY=(--size=1M --repeats=1)
ENDLESS=(mprotect --size=1M --repeats=1000000)
read -ra FORCE <<<"${FORCE-}"

state() {
	grep . $KSM/{run,pages_to_scan,sleep_millisecs,smart_sca[n]} \
		/sys/kernel/mm/transparent_hugepage/{,hugepages-*/}*enabled \
		/sys/kernel/mm/lru_gen/enable[d] \
		/sys/module/{kvm,mmu_notifier}/parameters/* \
		/sys/kernel/debug/sched/numa_balancing/* \
		/proc/sys/kernel/numa_balancin[g] /proc/sys/vm/{min_free_kbytes,nr_hugepages,page-cluster}
	cut -d' ' -f1 /proc/swaps
	printf '%s\n' /sys/fs/cgroup/unstall-* /sys/block/loop*/loop
}

changes() {
	state | grep -vxFf before
}

# step NAME STATUS
step() {
	echo "$1: $2 $(changes | tee changed | wc -l)"
	sed "s/^/$1 changed /" changed
}

# try NAME COMMAND...
try() {
	"${@:2}" >out
	step "$1" $?
}

await() {
	local deadline=$((SECONDS + 240))

	until "$@"; do
		if ((SECONDS >= deadline)); then
			echo "timed out: $*"
			exit 1
		fi
		sleep 0.2
	done
}

has_changed() {
	local pattern now

	now=$(changes)
	for pattern; do
		[[ $now == *$pattern* ]] || return
	done
}

has_vm() {
	[[ -n $(echo /sys/kernel/debug/kvm/"$1"-*) ]]
}

is_gone() {
	if [[ -e /proc/$1 ]]; then
		grep -qs '^State:.Z' "/proc/$1/status"
	fi
}

has_runner() {
	runner=$(tr -d ' ' <"/proc/$bench/task/$bench/children")
	[[ -n $runner ]]
}

# start ARGUMENT...: unstall bench in the background. Sets $bench and $runner.
start() {
	nice -n 19 unstall bench "$@" >/dev/null &
	bench=$!
	await has_runner
}

# finish NAME
finish() {
	wait "$bench"
	step "$1" $?
}

start_guest() {
	exec {guest}> >(exec unstall-runner steady --name "$1" --pause 1000 >/dev/null)
	guest_pid=$!
	await has_vm $guest_pid
}

stop_guest() {
	exec {guest}>&-
	wait "$guest_pid"
}

# with_guest FUNCTION ARGS...
with_guest() {
	start_guest web
	"$@"
	stop_guest
}

# Refusing

marked_scenarios() {
	local name scans

	scans=$(<$KSM/full_scans)
	for name in $(unstall bench --list | grep -F '[host-wide: ' | cut -f1); do
		try "$name" unstall bench "$name" --json result
	done
	echo "scans: $(($(<$KSM/full_scans) - scans))"
	echo "results:" result*
}

marked_options() {
	try switch unstall bench snapshot "${TINY[@]}" --switch=all=0
	try kprobes unstall bench snapshot "${TINY[@]}" --trace=always
	try dry unstall bench numa --dry-run
}

merge() {
	try merge unstall bench matrix --backing=ksm --action=release --logging=off "$@"
}

# Neither /proc nor debugfs shows every VM to every caller.
from_containers() {
	try no-debugfs unshare --mount bash -c 'umount -l /sys/kernel/debug && unstall bench numa'
	try no-pids unshare --pid --fork --mount-proc unstall bench numa
}

# A page that is mergeable, but that ksmd has never seen.
beside_mergeable() {
	perl -e 'syscall(28, syscall(9, 0, 4096, 3, 0x22, -1, 0), 4096, 12) == 0 or die;
		open F, ">ready"; sleep' &
	await test -e ready
	merge
	try snapshot unstall bench snapshot "${TINY[@]}"
	kill $!
	wait $!
	try idle unstall bench matrix --dry-run
}

# newcomer COMMAND...: it starts a VM.
newcomer() {
	start torture --seconds=1000 --action=merge --vcpus=1 --threads=1
	await has_changed ksm/
	"$@"
	finish ended
}

lock_count() {
	unstall bench snapshot "${TINY[@]}" --json - "$@"
}

# Overlapping

overlap() {
	start "${ENDLESS[@]}" --switch=all=0 "${FORCE[@]}"
	await has_vm "$runner"
	try second unstall bench snapshot "${TINY[@]}" --switch=all=0 --force --json result
	try other unstall bench matrix --force --json result
	try plain unstall bench snapshot "${TINY[@]}" --json result
	kill "$bench"
	finish first
	echo "results:" result*
}

# meddle COMMAND...: it runs in the middle of a plain run.
meddle() {
	start mprotect --size=1M --repeats=300 --json result
	await has_vm "$runner"
	kill -STOP "$runner"
	try meddler "$@"
	kill -CONT "$runner"
	finish plain
	echo "results:" result*
}

# Dying

# kill_runner HOW 'PATTERN...' ARGUMENT...: once the patterns are among the changes.
kill_runner() {
	local patterns

	read -ra patterns <<<"$2"
	start "${@:3}" "${FORCE[@]}"
	await has_changed "${patterns[@]}"
	case $1 in
	cpu) prlimit --pid "$runner" --cpu=1:1000 ;;
	oom)
		mkdir /sys/fs/cgroup/tight
		echo "$runner" >/sys/fs/cgroup/tight/cgroup.procs
		echo 0 | tee /sys/fs/cgroup/tight/memory.{swap.max,max} >/dev/null
		;;
	both)
		kill -STOP "$runner" "$bench"
		kill -KILL "$runner" "$bench"
		await is_gone "$runner"
		;;
	*) kill "-$1" "$runner" ;;
	esac
	finish killed
	if [[ $1 == oom ]]; then
		grep '^oom_kill ' /sys/fs/cgroup/tight/memory.events
		rmdir /sys/fs/cgroup/tight
	fi
}

as_nobody() {
	setpriv --reuid=65534 --regid=65534 --clear-groups "$@"
}

then_another_run() {
	as_nobody unstall check | sed 's/^/check before: /'
	try nobody as_nobody unstall bench --restore
	try next unstall bench mprotect "${TINY[@]}" --json result
	grep -c ': false' result | sed 's/^/false in the label: /'
	as_nobody unstall check | sed 's/^/check after: /'
	echo "journals:" /run/unstall/*.journal
}

# after_both 'PATTERN...' ARGUMENT...
after_both() {
	kill_runner both "$@"
	then_another_run
}

operator_since() {
	local old

	old=$(</proc/sys/vm/page-cluster)
	kill_runner both 'page-cluster /dev/loop' swapin --loop-swap --repeats=1000000
	echo 5 >/proc/sys/vm/page-cluster
	try restore unstall bench --restore
	echo "$old" >/proc/sys/vm/page-cluster
}

# The kernel raises this reserve whenever a policy of THP is written.
with_small_reserve() {
	local old

	old=$(</proc/sys/vm/min_free_kbytes)
	echo 4000 >/proc/sys/vm/min_free_kbytes
	state >before
	"$@"
	echo "$old" >/proc/sys/vm/min_free_kbytes
}

# Waiting

ksm_never_scans() {
	echo 0 >scans
	mount --bind scans $KSM/full_scans
	merge --timeout=3 --failures=1
	umount $KSM/full_scans
}

# Nobody reads its records.
stuck_run() {
	mkfifo records
	exec 3<>records
	unstall-runner "${ENDLESS[@]}" --switch=all=0 --timeout=3 >records
	step stuck $?
}

# On the Debian host

merged_pages() {
	local name

	for name in web db; do
		echo "merged in $name: $(<"/proc/$(<"/run/libvirt/qemu/$name.pid")/ksm_merging_pages")"
	done
}

workloads() {
	local name

	for name in migration memcached mmu_stress access_tracking; do
		try $name driver $name
	done
	try snapshot driver snapshot --dry-run
}

# What runs anywhere, while the kernel's list of kprobes is watched.
unmarked() {
	while [[ ! -e over ]]; do
		cat /sys/kernel/debug/kprobes/list
		sleep 0.2
	done >probes &
	try snapshot unstall bench snapshot --size=4M --repeats=2 "$@"
	if (($# == 0)); then
		try probe unstall check --probe
	fi
	touch over
	wait $!
	echo "kprobes seen: $(grep -c _raw_ probes)"
}

# As when systemd stops a unit that does not answer.
in_killed_unit() {
	systemd-run --quiet --unit=bench unstall bench swapin --loop-swap --repeats=1000000 --force
	await has_changed page-cluster /dev/loop
	systemctl kill --signal=STOP bench
	systemctl kill --signal=KILL bench
	await has_failed bench
	step killed 0
	then_another_run
}

has_failed() {
	systemctl --quiet is-failed "$1"
}

state >before
"$@"
