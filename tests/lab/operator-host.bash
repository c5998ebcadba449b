# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2016
#
# Runs inside the emulated host, which has this machine's /usr: functions that
# start guests and disturb them. "operator-host FUNCTION ARGS..." calls one.
set -eu

declare -A inputs outputs pids

# launch_guest NAME [OPTION]...: one of our guests, in a cgroup of its own.
launch_guest() {
	local fd

	mkdir -p "/sys/fs/cgroup/$1"
	rm -f "/tmp/$1".{in,out}
	mkfifo "/tmp/$1".{in,out}
	(
		echo 0 >"/sys/fs/cgroup/$1/cgroup.procs"
		exec unstall-runner steady --name "$1" "${@:2}"
	) <"/tmp/$1.in" >"/tmp/$1.out" &
	pids[$1]=$!
	exec {fd}>"/tmp/$1.in"
	inputs[$1]=$fd
	exec {fd}<"/tmp/$1.out"
	outputs[$1]=$fd
}

await_answer() {
	local line

	while read -r -u "${outputs[$1]}" line; do
		if [[ $line == progress* ]]; then
			return 0
		fi
	done
	return 1
}

start_guest() {
	launch_guest "$@"
	await_answer "$1"
}

tell_guest() {
	echo "$2" >&"${inputs[$1]}"
	await_answer "$1"
}

stop_guests() {
	kill "${pids[@]}" 2>/dev/null || :
	wait
	pids=()
}
trap stop_guests EXIT

tune_host() {
	local file

	echo 0 >/proc/sys/kernel/numa_balancing
	for file in scan_delay_ms scan_period_min_ms scan_period_max_ms; do
		echo 20 >"/sys/kernel/debug/sched/numa_balancing/$file"
	done
	echo 3600000 >/sys/kernel/mm/transparent_hugepage/khugepaged/scan_sleep_millisecs
	echo 500 >/sys/kernel/mm/ksm/pages_to_scan
	echo 0 >/sys/kernel/mm/ksm/smart_scan
}

# Reclaims from outside, as a fleet's agent does, until it is killed.
squeeze() {
	while :; do
		echo 1M >"/sys/fs/cgroup/$1/memory.reclaim" || :
		sleep 0.05
	done 2>/dev/null
}

# The host's side of a disturbance: begin CAUSE NAME, and calm.
begin() {
	case $1 in
	ksm) echo 1 >/sys/kernel/mm/ksm/run ;;
	numa) echo 1 >/proc/sys/kernel/numa_balancing ;;
	reclaim)
		squeeze "$2" &
		pids[squeeze]=$!
		;;
	esac
}

calm() {
	echo 0 >/sys/kernel/mm/ksm/run
	echo 0 >/proc/sys/kernel/numa_balancing
	if [[ -n ${pids[squeeze]-} ]]; then
		kill "${pids[squeeze]}"
	fi
	unset 'pids[squeeze]'
}

# start_top INTERVAL; each next_sample then sets $sample.
start_top() {
	exec {samples}< <(exec unstall top --json --interval "$1")
	pids[top]=$!
}

next_sample() {
	read -r -u "$samples" sample
}

is_disturbed() {
	[[ $sample =~ \"per_second\":\{[^}]*\"invalidations\":[0-9.]*[1-9] ]]
}

# observe NAME CAUSE COMMAND...: once all is quiet, start the disturbance. Print
# the first sample that shows any, whichever VM and cause that sample names.
observe() {
	while read -r -t 0 -u "$samples"; do
		next_sample
	done
	while next_sample && is_disturbed; do :; done
	"${@:3}"
	begin "$2" "$1"
	while next_sample && ! is_disturbed; do :; done
	calm
	echo "{\"victim\": \"$1\", \"cause\": \"$2\", \"sample\": $sample}"
}

# causes ROUNDS: each cause in turn on one of two guests, which alternate.
causes() {
	local -A actions=([ksm]=merge [numa]=balance [discard]=balloon
		[protect]=snapshot [reclaim]=rest)
	local names=(a b) turn=0 round cause victim

	tune_host
	start_guest a --size 8M --hot 4M --pause 20
	start_guest b --size 8M --hot 4M --pause 20
	start_top 0.5
	for ((round = 0; round < $1; round++)); do
		for cause in ksm numa discard protect reclaim; do
			victim=${names[turn++ % 2]}
			observe "$victim" "$cause" tell_guest "$victim" "${actions[$cause]}"
			tell_guest "$victim" rest
		done
	done
}

# working_set SIZE HOT [BACKING [OPTION]...]
working_set() {
	start_guest a --size "$1" --hot "$2" --backing "${3:-anon}"
	unstall wss a --json --window 1 "${@:4}"
}

as_nobody() {
	setpriv --reuid 65534 --regid 65534 --clear-groups "$@"
}

# ballooning COMMAND...: runs it while a guest is being ballooned.
ballooning() {
	start_guest a
	tell_guest a balloon
	"$@"
}

# without MOUNT COMMAND...
without() {
	unshare --mount bash -c 'umount "$0" && exec "$@"' "$@"
}

# after COMMAND...: the sample in which it ran, or failing that the next.
after() {
	start_guest a
	start_top 1
	next_sample
	"$@"
	while next_sample && [[ $sample != *@(exited|reset)* ]]; do :; done
	echo "$sample"
}

reset_faults() {
	echo 0 >"$(echo /sys/kernel/debug/kvm/*/pf_taken)"
}

kill_guest() {
	kill -KILL "${pids[a]}"
}

odd_name() {
	start_guest a --name $'a"b\n\e[2J\xff'
	unstall top --once --interval 0.1 --json
}

# Sets ASLR aside, so that both guests have their RAM at the same address.
twins() {
	echo 0 >/proc/sys/kernel/randomize_va_space
	start_guest a
	start_guest b
	echo 2 >/proc/sys/kernel/randomize_va_space
	start_top 1
	observe a reclaim true
}

# Lets every kind of stall apply, and makes NUMA balancing quick to come by.
probe() {
	tune_host
	echo 1 >/proc/sys/kernel/numa_balancing
	unstall check --probe --json || :
	echo 0 >/proc/sys/kernel/numa_balancing
}

# What a probe does to the host and to a guest that runs beside it.
probe_beside_guest() {
	local settings=(/sys/kernel/mm/{ksm/run,lru_gen/enabled,transparent_hugepage/enabled}
		/proc/sys/{kernel/numa_balancing,vm/nr_hugepages} /proc/swaps)
	local before faults

	start_guest a
	faults=$(echo /sys/kernel/debug/kvm/*/pf_taken)
	before=$(cat "${settings[@]}" "$faults")
	unstall check --probe --json || :
	tell_guest a rest
	[[ $(cat "${settings[@]}" "$faults") == "$before" ]]
}

# with_setting FILE VALUE RESET COMMAND...
with_setting() {
	echo "$2" >"$1"
	"${@:4}"
	echo "$3" >"$1"
}

probe_as_user() {
	chmod 666 /dev/kvm
	as_nobody unstall check --probe --json || :
}

# probe_with_each_off PARAMETER...: each of these files, and MGLRU's bit.
probe_with_each_off() {
	local file

	echo 7 >/sys/kernel/mm/lru_gen/enabled
	echo "{\"off\": \"lru_gen\", \"check\": $(probe)}"
	echo y >/sys/kernel/mm/lru_gen/enabled
	for file; do
		echo N >"$file"
		echo "{\"off\": \"${file##*/}\", \"check\": $(probe)}"
		echo Y >"$file"
	done
}

# The tests in tests/deep/

# start_qemu NAME NAME_OPTION [WRAPPER]...: a Linux guest that keeps reading 24 MiB.
start_qemu() {
	local fd

	mkdir -p "/sys/fs/cgroup/$1"
	mkfifo "/tmp/$1".{in,serial}
	touch "/tmp/$1.out"
	(
		echo 0 >"/sys/fs/cgroup/$1/cgroup.procs"
		exec "${@:3}" /qemu/qemu-system-x86_64 --library-path /qemu/lib /qemu/qemu \
			-L /qemu/firmware -bios qboot.rom -name "$2" \
			-accel kvm -cpu host -M q35,memory-backend=ram \
			-object memory-backend-ram,id=ram,size=128M,merge=off \
			-nodefaults -display none -device virtio-balloon-pci,disable-modern=on \
			-monitor "pipe:/tmp/$1" -serial "file:/tmp/$1.serial" \
			-kernel /guest/Image -initrd /guest/initrd \
			-append 'console=ttyS0 quiet'
	) &
	pids[$1]=$!
	exec {fd}<"/tmp/$1.serial"
	outputs[$1]=$fd
	await_answer "$1"
}

# monitor NAME COMMAND...
monitor() {
	printf '%s\n' "${@:2}" >"/tmp/$1.in"
}

qemu_causes() {
	tune_host
	# The kit's QEMU runs through its own loader, whose name is what top sees.
	ln -s ld.so /qemu/qemu-system-x86_64
	start_qemu web guest=web,debug-threads=on
	# A policy of its own keeps NUMA balancing away from this one.
	start_qemu db db numactl --localalloc
	unstall wss web --window 5 --json >/tmp/qemu-wss
	start_top 4
	observe web numa true
	observe db discard monitor db 'balloon 112'
	observe web protect monitor web \
		'migrate_set_capability background-snapshot on' \
		'migrate -d file:/tmp/snapshot'
	observe db reclaim true
	observe web ksm monitor web 'qom-set /objects/ram merge true'
}

# sum FILE [NAME]: over every VM, the file's number or its line of that name.
sum() {
	awk -v name="${2-}" '!name || $1 == name { sum += $NF; seen = 1 }
		END { print seen ? sum : "null" }' /sys/kernel/debug/kvm/*-*/"$1" 2>/dev/null ||
		echo null
}

# cost COMMAND...: what it adds to the guests' faults and notifier calls.
cost() {
	local tracing=/sys/kernel/tracing faults locks name

	faults=$(sum pf_taken) locks=$(sum stage2_stats notifier_locks)
	echo >$tracing/trace
	echo 'kvm:kvm_unmap_hva_range kvm:kvm_age_hva kvm:kvm_test_age_hva' >$tracing/set_event
	/usr/bin/time -q -o /tmp/time -f '"peak_kib": %M' "$@" >/tmp/output
	echo >$tracing/set_event
	# A mapping that was dropped shows once its guest has run again.
	for name in "${!inputs[@]}"; do
		tell_guest "$name" rest
	done
	echo "{$(</tmp/time), \"output\": $(tail -n 1 /tmp/output),
		\"notifier_calls\": $(grep -c kvm_ $tracing/trace),
		\"faults\": [$faults, $(sum pf_taken)],
		\"locks\": [$locks, $(sum stage2_stats notifier_locks)]}"
}

crowd() {
	local n

	for ((n = 0; n < $1; n++)); do
		start_guest "vm$n" --size 1M --hot 64K --pause 2000
	done
	cost unstall top --json --interval 1 --count 3
	cost unstall wss vm0 --json --window 0.1
}

# wss_cost SIZE HOT
wss_cost() {
	start_guest a --size "$1" --hot "$2" --pause 500
	cost unstall wss --json --window 5
}

"$@"
