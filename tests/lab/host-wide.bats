#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Runs that change the whole host: refused beside others, one at a time, and
# undone however they end. The command needs this machine's /usr.
# bats file_tags=no:arm64,no:riscv64,no:ppc64le

load lab
load host-wide

SWITCHED='mprotect --size=1M --repeats=1000000 --switch=all=0'
EVERYTHING='ksm/ numa_balancing: shmem_enabled nr_hugepages cgroup/unstall- parameters/'
TORTURE='torture --seconds=1000 --vcpus=1 --threads=1 --action=merge,numa_scan,age,switch'
SWITCH=$(switch_parameter keep_on_upgrade)

setup_file() {
	local options=(--host-usr --add "$BUILD/unstall" "${ADD_SCRIPT[@]}" --timeout 900)

	queue scenarios 'with_guest marked_scenarios'
	queue options 'with_guest marked_options'
	queue containers 'with_guest from_containers'
	queue forced 'with_guest merge --force'
	queue mergeable beside_mergeable
	queue newcomer 'newcomer start_guest late'
	queue overlap overlap
	queue meddling-run 'meddle unstall bench mprotect --size=1M --repeats=1 --switch=all=0 --force'
	queue meddling-operator "meddle sh -c 'echo N >$SWITCH'"
	lab_switch keep_on_upgrade Y
	queue kill "with_small_reserve kill_runner KILL '$EVERYTHING' $TORTURE"
	queue swap "kill_runner KILL 'page-cluster /dev/loop' swapin --loop-swap --repeats=1000000"
	queue cgroup "kill_runner KILL cgroup/unstall- fleet --vms=2 --size=2M --laps=1000000"
	queue cpu "kill_runner cpu parameters/ $SWITCHED"
	queue oom "kill_runner oom parameters/ $TORTURE --action=switch,discard,touch"
	queue both "after_both keep_on_upgrade $SWITCHED"
	queue operator operator_since
	queue ksm ksm_never_scans
	queue stuck stuck_run
	lab_boot main patched --numa --swap 64M --append kvm.check_stage2=0 "${options[@]}"

	queue alone lock_count
	queue beside 'with_guest lock_count'
	queue forced 'with_guest lock_count --force'
	lab_boot locks stock "${options[@]}"
}

@test "beside a VM, a host-wide scenario names it and the setting, and changes nothing" {
	lab_result main scenarios
	all_refused web
}

@test "--switch and --trace=always are host-wide too" {
	lab_result main options
	said 'switch: 1 0' "*refusing to run snapshot,*: the kernel's switches (*" \
		'kprobes: 1 0' '*refusing to run snapshot,*: kprobes' 'dry: 1 0'
}

@test "a VM is found without debugfs, and from another pid namespace" {
	lab_result main containers
	said 'no-debugfs: 1 0' "*would affect the VM 'web' *" \
		'no-pids: 1 0' '*would affect the VM in /sys/kernel/debug/kvm/*'
}

@test "--force runs it all the same, and puts the settings back" {
	lab_result main forced
	said 'merge: 0 0'
}

@test "a mergeable process stops a host-wide run, and no other" {
	lab_result main mergeable
	said 'merge: 1 0' "*the process 'perl' (pid *), whose memory is mergeable" \
		'snapshot: 0 0' 'idle: 0 0'
}

@test "a VM that starts later ends a host-wide run" {
	lab_result main newcomer
	said 'ended: 1 0' "*ending this host-wide run, so as to spare the VM 'late' *"
	never_said '*killed*'
}

# bats test_tags=stock
@test "beside a VM, snapshot infers the lock count that it would probe for" {
	lab_result locks alone
	lock_count_is kprobe
	lab_result locks beside
	lock_count_is inferred
	lab_result locks forced
	lock_count_is kprobe
}

@test "one host-wide run goes at a time, and no other measures under its switches" {
	lab_result main overlap
	said 'second: 1 *' 'other: 1 *' "*another run (pid *) is changing this host's settings" \
		'plain: 1 *' "*another run (pid *) is changing this host's kernel switches" \
		'plain changed *keep_on_upgrade:N' 'first: 143 0' 'results:'
}

@test "a run has no result if a switch was set under it, even for a moment" {
	lab_result main meddling-run
	said 'meddler: 0 0' 'plain: 1 0' '*someone else set a kernel switch*' 'results:'
	lab_result main meddling-operator
	said 'plain: 1 1' '*someone else set a kernel switch*' 'results:'
}

@test "after SIGKILL, the command puts back every kind of change" {
	lab_result main kill
	said 'killed: 1 0' '*put /proc/sys/vm/nr_hugepages back to 0 *' \
		'*put /proc/sys/vm/min_free_kbytes back to 4000 *' \
		'*put /sys/kernel/mm/ksm/pages_to_scan back to 100 *' '*removed /sys/fs/cgroup/unstall-*'
	lab_result main swap
	said 'killed: 1 0' '*removed /dev/loop*'
	lab_result main cgroup
	said 'killed: 1 0' '*removed /sys/fs/cgroup/unstall-*'
}

@test "neither a limit on CPU time nor the OOM killer leaves anything changed" {
	lab_result main cpu
	said 'killed: 1 0' '*runner was killed: CPU time limit*'
	lab_result main oom
	said 'killed: 1 0' 'oom_kill [1-9]*' '*runner was killed: Killed'
}

@test "if both are killed, check reports it and the next run restores first" {
	lab_result main both
	said 'killed changed *keep_on_upgrade:N' "check before: *$SWITCH is N, and was Y*" \
		'nobody: 1 *' "*put $SWITCH back to Y *" 'next: 0 0' 'false in the label: 0' 'journals:'
	never_said 'check after: *, and was *'
}

@test "a setting that the operator has changed since stays theirs" {
	lab_result main operator
	said 'restore: 0 1' 'restore changed */page-cluster:5' \
		'*someone else has set /proc/sys/vm/page-cluster to 5*' '*removed /dev/loop*'
}

@test "the wait for KSM has a deadline, and so has any other" {
	lab_result main ksm
	said 'merge: 1 0' '*KSM did not finish 3 scans in 3 s'
	lab_result main stuck
	said 'stuck: 1 0' '*the run has not advanced for 3 s'
}
