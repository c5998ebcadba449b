# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Runs inside the Debian host, for host-probes.bats, with the
# runner's small guests. "record-host FUNCTION ARGS..." calls one.
# shellcheck disable=SC2154
set -eu

PATH=$PATH:/usr/libexec/unstall
SERVICE=/sys/fs/cgroup/system.slice/unstall-record.service

# The functions of operator-host start and disturb the guests.
# shellcheck source=tests/lab/operator-host.bash
. /bin/operator-host :

nr_programs() {
	grep -cE 'bpf_prog_.*_(begin|end)_' /proc/kallsyms || :
}

# The service attaches once there is a VM.
start_service() {
	systemctl start unstall-record
	until grep -qs '^unstall_vm_timed.* 1$' /var/lib/prometheus/node-exporter/unstall.prom &&
		[[ /var/lib/prometheus/node-exporter/unstall.prom -nt /run/unstall-record ]]; do
		systemctl is-active --quiet unstall-record
		sleep 1
	done
}

# What the service has mapped, and what its cgroup has in the kernel.
memory() {
	local pid

	pid=$(<$SERVICE/cgroup.procs)
	awk -v fds="$(find "/proc/$pid/fd/" -mindepth 1 | wc -l)" '
		{ kib[$1] = $2 }
		END {
			printf "{\"peak_kib\": %d, \"rss_kib\": %d, \"anon_kib\": %d, ",
				kib["VmHWM:"], kib["VmRSS:"], kib["RssAnon:"]
			printf "\"kernel_kib\": %d, \"fds\": %d}\n", kib["kernel"] / 1024, fds
		}' "/proc/$pid/status" $SERVICE/memory.stat
}

stop_guest() {
	local input=${inputs[$1]} output=${outputs[$1]}

	exec {input}>&- {output}<&-
	kill "${pids[$1]}"
	wait "${pids[$1]}" || :
	unset "pids[$1]"
}

# samples NUMBER: that many more of the top that start_top has started.
samples() {
	local n

	while read -r -t 0 -u "$samples"; do
		next_sample
	done
	next_sample
	for ((n = 0; n < $1; n++)); do
		next_sample
		echo "$sample"
	done
}

evict() {
	while :; do
		echo 4M >"/sys/fs/cgroup/$1/memory.reclaim" || :
		sleep 0.3
	done 2>/dev/null
}

# Leaves the samples of each disturbance in /tmp. Both guests have the same addresses.
disturbances() {
	local n

	echo +memory >/sys/fs/cgroup/cgroup.subtree_control
	echo 0 >/proc/sys/kernel/randomize_va_space
	start_guest victim --size 2M --hot 512K --pause 500
	start_guest bystander --size 2M --hot 512K --pause 500
	start_top 1
	next_sample

	evict victim &
	samples 4 >/tmp/reclaim
	kill $!
	sleep 2

	# Each of its short sweeps ends with a write to a device.
	start_guest busy --hot 64K --pause 0
	samples 3 >/tmp/device
	stop_guest busy

	unstall-runner mprotect --size 4M --repeats 1000 --trace never >/dev/null &
	pids[mprotect]=$!
	sleep 4
	samples 4 >/tmp/protect
	kill $!

	nr_programs >/tmp/programs
	kill -KILL "${pids[top]}"
	# The kernel frees them after a grace period.
	for ((n = 0; n < 60 && $(nr_programs); n++)); do
		sleep 1
	done
	nr_programs >>/tmp/programs
}

# Prints the report after an episode of five seconds, and again after a restart.
episode() {
	start_guest victim --size 2M --hot 1M --pause 20
	start_service
	evict victim &
	sleep 5
	kill $!
	until unstall report --json | grep -q '"name":"victim"'; do
		sleep 2
	done
	unstall report --json
	systemctl restart unstall-record
	unstall report --json
	systemctl start unstall-metrics
	cp /var/lib/prometheus/node-exporter/unstall.prom /tmp/recorded
	systemctl stop unstall-record
}

# crowd NUMBER
crowd() {
	local n

	for ((n = 0; n < $1; n++)); do
		start_guest "vm$n" --size 1M --hot 64K --pause 5000
	done
	start_service
	sleep 15
	memory
	grep -c '^unstall_vm_timed.* 1$' /var/lib/prometheus/node-exporter/unstall.prom
	systemctl stop unstall-record
}

# churn MINUTES: of four guests, one is replaced every ten seconds. Each new one
# is ballooned, which gives the program something to note.
churn() {
	local end=$((SECONDS + $1 * 60)) n name

	for ((n = 0; SECONDS <= end; n++)); do
		name=vm$((n % 4))
		if ((n >= 4)); then
			stop_guest $name
		fi
		start_guest $name --name "guest$n" --size 1M --hot 64K --pause 5000
		tell_guest $name balloon
		if ((n == 0)); then
			start_service
			end=$((SECONDS + $1 * 60))
		elif ((n % 6 == 0)); then
			memory
		fi
		sleep 10
	done
	memory
}

# What a fresh page costs depends on the state in which a run finds the host.
run_thrice() {
	for _ in 1 2 3; do
		unstall-runner "${@:2}" --trace never | sed "s/^sample /&watched=$1 /"
	done
}

# Under --icount, the runner's nanoseconds are instructions. top sleeps throughout.
# cost SCENARIO [OPTION]...: prints its records without the probes, then with them.
cost() {
	start_guest idle --pause 3600000
	run_thrice 0 "$@"
	unstall top --interval 24h >/dev/null &
	pids[top]=$!
	until [[ $(<"/proc/$!/wchan") == *poll* ]] && (($(nr_programs))); do
		sleep 0.2
	done
	run_thrice 1 "$@"
}

"$@"
