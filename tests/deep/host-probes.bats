#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The BPF program on each of Debian's kernels, under lockdown, with the runner's
# small guests; what it costs; and the service that keeps it running.
# bats file_tags=no:riscv64,no:ppc64le
# shellcheck disable=SC2016,SC2154

load ../lab/lab
load ../lab/operator

# queue NAME 'FUNCTION ARGS...': a function of record-host.bash.
queue() {
	lab_command "$1" "bash /bin/record-host $2"
}

probes_boot() {
	host_boot "$@" --no-guests --swap 64M \
		--add "$TOP/tests/deep/record-host.bash:/bin/record-host" \
		--add "$TOP/tests/lab/operator-host.bash:/bin/operator-host"
}

setup_file() {
	local kernel name

	for kernel in 6.1 6.12 7.3; do
		queue - disturbances
		for name in reclaim device protect programs; do
			lab_command $name "cat /tmp/$name"
		done
		if [[ $kernel == 6.12 ]]; then
			lab_command disabled 'systemctl is-enabled unstall-record'
			queue episode episode
			lab_command recorded 'cat /tmp/recorded'
			lab_command check 'unstall check --json'
			queue nobody 'ballooning as_nobody unstall top --once --json'
		fi
		probes_boot $kernel $kernel --append lockdown=integrity

		queue faults 'cost fault --size 8M --repeats 1'
		queue snapshot 'cost snapshot --size 2M --repeats 1 --backing anon'
		# The layout of a process moves the cost of a fresh page by up to 100.
		probes_boot cost-$kernel $kernel --icount --append norandmaps
	done

	queue crowd 'crowd 64'
	probes_boot crowd 6.12 --cpus 1
	queue churn "churn ${CHURN_MINUTES:-60}"
	probes_boot churn 6.12 --cpus 1 --timeout 7200
}

# The fault that cost the VM NAME most, over the samples. Waiting for a CPU says
# only how busy the build machine was.
COSTLIEST='def costliest($name): [.[].vms[] | select(.name == $name).causes_percent |
	del(."cpu-wait") | to_entries[]] | group_by(.key) |
	map({key: .[0].key, value: map(.value) | add}) | max_by(.value) |
	if .value == 0 then "none" else .key end;'

works_on() {
	lab_result "$1" reclaim
	holds --slurp "$COSTLIEST"' costliest("victim") == "reclaim" and
		costliest("bystander") == "none" and all(.[].vms[]; .stall_percent != null)'
	holds --slurp 'map(.vms[] | select(.name == "victim").causes_pages_per_second.reclaim) | add > 0'
	holds --slurp 'all(.[].vms[] | select(.name == "bystander"); .per_second.invalidations == 0)'

	lab_result "$1" protect
	holds --slurp "$COSTLIEST"' costliest("unstall-runner") == "protect" and
		costliest("bystander") == "none"'

	lab_result "$1" device
	holds --slurp "$COSTLIEST"' costliest("busy") == "none" and
		all(.[].vms[] | select(.name == "busy"); .per_second.faults == 0)'

	# Before and after SIGKILL.
	lab_result "$1" programs
	[[ ${lines[0]} -gt 0 && ${lines[1]} == 0 ]]
}

@test "on Debian's 6.1, top names the VM and the cause, and leaves nothing attached" {
	works_on 6.1
}

@test "on Debian's 6.12, top names the VM and the cause, and leaves nothing attached" {
	works_on 6.12
}

@test "on Debian's 7.3, top names the VM and the cause, and leaves nothing attached" {
	works_on 7.3
}

@test "without root, top does not say that all is well" {
	lab_result 6.12 nobody 3
	holds '(.notes | any(test("needs root"))) and (.complete | not)'
}

@test "the service is not enabled by itself" {
	lab_result 6.12 disabled 1
	[[ $output == disabled ]]
}

@test "a short episode is in the report, and still there after a restart" {
	lab_result 6.12 episode
	holds --slurp 'map(.episodes | map(select(.name == "victim"))[0]) |
		.[0] == .[1] and (.[0] | .causes_seconds.reclaim > 0 and .seconds >= 3)'
	holds --slurp '.[1].patched_kernel | .worth_it == "no" and .estimated_percent < 20'
	# Each run of the service may be refused a counter once.
	assert_number "$(grep -c Lockdown <<<"$kernel_log")" '<=' 2 'the lines in the kernel log'
	lab_load 6.12 check
	holds '.patched_kernel.worth_it == "no"'
}

@test "the service keeps the metrics, and the timer leaves them alone meanwhile" {
	lab_result 6.12 recorded
	grep -E '^unstall_vm_stall_seconds_total\{vm="victim",.*cause="reclaim"\} [0-9.]*[1-9]' <<<"$output"
}

# added METRIC PHASE [DIVISOR]: instructions that watching adds, by the middle of
# three runs. The page allocator makes a run cheaper now and then, as well as dearer.
added() {
	local with without

	with=$(record_values sample "$1" watched=1 "phase=$2" | sort -g | sed -n 2p)
	without=$(record_values sample "$1" watched=0 "phase=$2" | sort -g | sed -n 2p)
	awk "BEGIN { printf \"%.0f\", ($with - $without) / ${3:-1} }"
}

# costs_at_most KERNEL INSTRUCTIONS
costs_at_most() {
	local phase

	lab_result "cost-$1" snapshot
	echo "# $1: an invalidation: $(added elapsed_ns release 512)" >&3
	assert_number "$(added p99_ns control)" == 0 'the cost to a guest without faults'

	lab_result "cost-$1" faults
	for phase in read_resident write_resident write_fresh; do
		echo "# $1: a fault, $phase: $(added fault_ns $phase)" >&3
	done
	for phase in read_resident write_resident write_fresh; do
		assert_number "$(added fault_ns $phase)" '<=' "$2" "the cost of $phase"
	done
}

# arm64 has only kprobes there, each of which costs two exceptions.
# bats test_tags=no:arm64
@test "on Debian's 6.1, watching adds at most 700 instructions to a fault" {
	costs_at_most 6.1 700
}

@test "on Debian's 6.12, watching adds at most 700 instructions to a fault" {
	costs_at_most 6.12 700
}

@test "on Debian's 7.3, watching adds at most 700 instructions to a fault" {
	costs_at_most 7.3 700
}

# The program's tables count twice, since they are in the kernel and are mapped.
# bats test_tags=no:arm64
@test "with 64 VMs, the service takes less than 32 MiB" {
	lab_result crowd crowd
	holds --slurp '.[1] == 64 and .[0].peak_kib + .[0].kernel_kib < 32 * 1024'
}

# bats test_tags=no:arm64
@test "the service does not grow while VMs come and go" {
	lab_result churn churn
	holds --slurp '.[2] as $early | .[-1] | .anon_kib <= $early.anon_kib + 64 and
		.kernel_kib <= $early.kernel_kib + 1024 and .fds <= $early.fds + 2'
}
