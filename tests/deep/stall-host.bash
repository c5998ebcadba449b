# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Runs inside the Debian host, for host-stalls.bats and host-times.bats.
# "stall-host FUNCTION ARGS..." calls one. The guest web mostly reads, and db writes
# every page that it reads.
set -eu
shopt -s nullglob

RAM_MIB=192
SAMPLES=/tmp/samples
DAMON_STAT=/sys/module/damon_stat/parameters/enabled
KSM=/sys/kernel/mm/ksm
IMAGE_URI='{"uri": "fd:image"}'

pid_of() {
	echo "$(<"/run/libvirt/qemu/$1.pid")"
}

scope_of() {
	local line

	line=$(<"/proc/$(pid_of "$1")/cgroup")
	line=${line#0::}
	echo "/sys/fs/cgroup${line%/libvirt*}"
}

# disturb NAME ACTION [SECONDS]
disturb() {
	meddle "$(pid_of "$1")" "$(<"/tmp/$1.ram")" $RAM_MIB "${@:2}"
}

hmp() {
	local line script=''

	for line in "${@:2}"; do
		script+="qemu-monitor-command $1 --hmp '$line';"
	done
	virsh --quiet "$script"
}

# Prints where each guest has its RAM.
prepare() {
	local name range

	echo 1 >/proc/sys/vm/unprivileged_userfaultfd
	echo 0 >/proc/sys/vm/compaction_proactiveness
	echo 3600000 >/sys/kernel/mm/transparent_hugepage/khugepaged/scan_sleep_millisecs
	systemctl stop prometheus-node-exporter
	if [[ -e $DAMON_STAT ]]; then
		echo N >$DAMON_STAT
	fi
	for name in web db; do
		while read -r range _; do
			if ((16#${range#*-} - 16#${range%-*} == RAM_MIB << 20)); then
				echo "${range%-*}" | tee "/tmp/$name.ram"
			fi
		done <"/proc/$(pid_of $name)/maps"
	done
	disturb db exempt
	favour_vcpus
}

# Nothing but a trial may make a vCPU wait, not even the daemon that logs its console.
favour_vcpus() {
	if (($(nproc --all) > 1)); then
		systemctl set-property --runtime system.slice AllowedCPUs=0
		echo 1 >/sys/devices/virtual/workqueue/cpumask
		virsh --quiet 'vcpupin web 0 1; vcpupin db 0 2; emulatorpin web 0; emulatorpin db 0'
		return
	fi
	systemctl set-property --runtime system.slice CPUWeight=idle
	echo 1 >"$(scope_of db)/libvirt/emulator/cpu.idle"
}

# On one CPU and a stock kernel, a favoured vCPU would spin for as long as it kept
# a snapshot from ending an invalidation.
share_cpu() {
	echo 0 >"$(scope_of "$1")/libvirt/emulator/cpu.idle"
}

# On the instruction clock, the time of an emulated disk depends on the build machine.
swap_to_memory() {
	local device

	mount -t tmpfs none /mnt
	fallocate --length 256M /mnt/swap
	modprobe loop
	device=$(losetup --find --show /mnt/swap)
	mkswap "$device"
	swapon "$device"
}

# set_switches VALUE FILE...
set_switches() {
	echo "$1" | tee "${@:2}"
}

start_top() {
	: >$SAMPLES
	unstall top --json --interval 1 --sort name >>$SAMPLES 2>/tmp/top.err &
	echo $! >/tmp/top.pid
	until [[ -s $SAMPLES ]]; do
		kill -0 $!
		sleep 1
	done
}

stop_top() {
	kill "$(</tmp/top.pid)"
	while kill -0 "$(</tmp/top.pid)" 2>/dev/null; do
		sleep 0.2
	done
}

# observe COMMAND...: prints the samples and the guests' reports of the time that
# it takes, each as a line of JSON.
observe() {
	local -A from
	local file logs=(/var/log/libvirt/qemu/{web,db}-console.log)

	for file in $SAMPLES "${logs[@]}"; do
		from[$file]=$(wc -l <"$file")
	done
	"$@" >&2
	sleep 2
	cp $SAMPLES "${logs[@]}" /run
	tail -n "+$((from[$SAMPLES] + 1))" /run/samples
	for file in "${logs[@]}"; do
		tail -n "+$((from[$file] + 1))" "/run/${file##*/}" | sed -nE \
			"s/^latency requests=([0-9]+).* total_us=([0-9]+) wrong=([0-9]+).*/{\"guest\": \"${file##*/}\", \"requests\": \1, \"total_us\": \2, \"wrong\": \3}/p" |
			sed 's/-console.log//'
	done
}

nr_sweeps() {
	grep -c ^swept "/var/log/libvirt/qemu/$1-console.log" || :
}

# Has every page mapped again, so that a disturbance does not spill into the next.
settle() {
	local before deadline=$((SECONDS + 300))

	before=$(nr_sweeps "$1")
	hmp "$1" 'chardev-send-break charserial0' >&2
	while (($(nr_sweeps "$1") == before)); do
		if ((SECONDS > deadline)); then
			echo "$1 does not answer; its console ends with:" >&2
			tail -n 40 "/var/log/libvirt/qemu/$1-console.log" >&2
			return 1
		fi
		sleep 1
	done
	sleep 2
}

while_paused() {
	virsh --quiet suspend "$1"
	"${@:2}"
	virsh --quiet resume "$1"
}

page_out() {
	echo ${RAM_MIB}M >"$(scope_of "$1")/memory.reclaim" || :
	sleep 3
}

# The disturbances. Each takes the name of its victim.

nothing() {
	sleep 15
}

split() {
	disturb "$1" split
	sleep 3
}

# A split or a discard leaves pages of zeroes shared, and the guest goes on copying them.
unshare() {
	disturb "$1" unshare
	settle "$1"
}

collapse() {
	disturb "$1" collapse
}

migration() {
	disturb "$1" move 3
}

# A thread scans only after it has run for a while, which an idle guest is slow to do.
numa() {
	local file deadline=$((SECONDS + 120))

	for file in scan_delay_ms scan_period_min_ms scan_period_max_ms; do
		echo 20 >"/sys/kernel/debug/sched/numa_balancing/$file"
	done
	echo 1 >/proc/sys/kernel/numa_balancing
	until tail -n 3 $SAMPLES | grep -qE '"causes_percent":\{[^}]*"numa":[0-9.]*[1-9]' ||
		((SECONDS > deadline)); do
		sleep 1
	done
	sleep 3
	echo 0 >/proc/sys/kernel/numa_balancing
	grep ^numa_ /proc/vmstat
}

ksm() {
	echo 1000 >$KSM/pages_to_scan
	echo 1 >$KSM/run
	until (($(<$KSM/full_scans) >= 3)); do
		sleep 1
	done
	echo 2 >$KSM/run
}

# Another process makes the calls of userfaultfd for these four.
protect() {
	disturb "$1" protect 5
}

userfaultfd() {
	disturb "$1" serve 5
}

frozen() {
	disturb "$1" freeze 6
}

reclaim_beside_unprotects() {
	disturb "$1" unprotect 12 &
	reclaim "$1"
	wait $!
}

discard() {
	while_paused "$1" disturb "$1" discard
	sleep 4
}

# Whatever the host did before top started is not a cause that it can know.
unwatched() {
	stop_top
	virsh --quiet suspend "$1"
	disturb "$1" "$2"
	start_top
}

resume() {
	virsh --quiet resume "$1"
	sleep 4
}

lift_limit() {
	echo max >"$(scope_of "$1")/memory.high"
}

swap_in() {
	while_paused "$1" page_out "$1"
	sleep 8
}

# The limit is below the guest's table of 32 MiB, and stays until lift_limit.
reclaim() {
	local scope

	scope=$(scope_of "$1")
	echo 24M >"$scope/memory.high"
	sleep 8
}

# The guest's reports and the samples are out of step by up to a second.
long_reclaim() {
	reclaim "$1"
	sleep 10
}

quota() {
	local scope

	scope=$(scope_of "$1")
	echo '1000 1000000' >"$scope/cpu.max"
	sleep 8
	echo max >"$scope/cpu.max"
}

dirty_log() {
	virsh --quiet domdirtyrate-calc "$1" --seconds 5 --mode dirty-bitmap
	sleep 6
}

dump() {
	virsh --quiet dump --live "$1" /tmp/dump
	rm /tmp/dump
}

# Makes a part of the legacy ROM area read-only, and writable again.
memslot() {
	while_paused "$1" hmp "$1" 'o /w 0xcf8 0x8000005c' 'o /b 0xcfc 0x11' 'o /b 0xcfc 0x33'
	sleep 4
}

qmp() {
	virsh --quiet qemu-monitor-command "$@"
}

prepare_snapshot() {
	hmp "$1" 'migrate_set_capability background-snapshot on' \
		'migrate_set_parameter max-bandwidth 10G'
	qmp "$1" --pass-fds 5 getfd '{"fdname": "image"}' 5>/dev/null
}

finish_snapshot() {
	while qmp "$1" query-migrate | grep -qE '"status":"(setup|active)"'; do
		sleep 2
	done
	qmp "$1" query-migrate | grep '"status":"completed"'
	hmp "$1" 'migrate_set_capability background-snapshot off'
	sleep 12
}

snapshot() {
	prepare_snapshot "$1"
	qmp "$1" migrate "$IMAGE_URI"
	finish_snapshot "$1"
}

# While the guest stays awake, and so sees every stall. One virsh does it all, since
# starting another would take as much of the CPU as the snapshot does.
watched_snapshot() {
	prepare_snapshot "$1"
	systemctl set-property --runtime system.slice CPUWeight=100
	{
		sleep 1
		# The guest may count them after the first, so the third makes a pair.
		for _ in 1 2 3; do
			echo "qemu-monitor-command $1 --hmp chardev-send-break charserial0"
			sleep 0.01
		done
		sleep 1.2
		echo "qemu-monitor-command $1 migrate '$IMAGE_URI'"
		sleep 3
	} | virsh --quiet
	systemctl set-property --runtime system.slice CPUWeight=idle
	finish_snapshot "$1"
}

# trial DISTURBANCE NAME
trial() {
	observe "$@"
	lift_limit "$2"
	settle "$2"
}

# A trial's first sample, or first report, would reach back to what came before it.
after_a_rest() {
	sleep 2
	"$@"
}

# alone FUNCTION DISTURBANCE NAME: with the other guest paused.
alone() {
	local other=web

	if [[ $3 == web ]]; then
		other=db
	fi
	while_paused $other after_a_rest "$@"
}

locks_taken() {
	awk '$1 == "notifier_locks" { sum += $2 } END { print sum + 0 }' /dev/null \
		/sys/kernel/debug/kvm/*/stage2_stats
}

taskset -p 1 $$ >/dev/null
"$@"
