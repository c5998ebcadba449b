#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# unstall bench on the Debian host, where it must harm neither it nor its guests.
# bats file_tags=no:arm64,no:riscv64,no:ppc64le

load ../lab/lab
load ../lab/host-wide

setup_file() {
	make -s -C "$TOP" workload-programs BUILD="${BUILD#"$TOP"/}"

	queue scenarios marked_scenarios
	queue options marked_options
	queue workloads workloads
	queue locks lock_count
	queue unmarked unmarked
	queue probing 'unmarked --force'
	queue unit in_killed_unit
	queue spared merged_pages
	lab_command serving 'guest-latency web 1; guest-latency db 1'
	lab_prepare 'virsh suspend web; virsh suspend db'
	queue forced 'merge --force'
	queue harmed merged_pages
	lab_prepare 'virsh destroy web; virsh destroy db'
	queue mergeable beside_mergeable
	queue newcomer 'newcomer virsh start web'
	host_boot debian 6.12 --numa --timeout 3600 "${ADD_SCRIPT[@]}" \
		--add "$BUILD/x86_64/workload-programs/driver"

	lab_prepare 'virsh suspend web; virsh suspend db'
	queue options marked_options
	lab_command overlap 'FORCE=--force bash /bin/host-wide overlap'
	lab_command kill "FORCE=--force bash /bin/host-wide kill_runner KILL keep_on_upgrade \
		snapshot --size=1M --repeats=1000000 --switch=all=0"
	host_boot patched patched "${ADD_SCRIPT[@]}"
}

@test "host-wide scenarios and options are refused, and name libvirt's guests" {
	lab_result debian scenarios
	all_refused web
	all_refused db
	lab_result debian options
	said 'kprobes: 1 0' 'dry: 1 0'
}

@test "so are the workloads that change the host" {
	lab_result debian workloads
	said {migration,memcached,mmu_stress,access_tracking}': 1 0' 'snapshot: 0 0' \
		'*refusing to run migration,*: KSM *' "*would affect the VM 'db' *"
}

@test "snapshot and check --probe run beside the guests, and set no kprobe" {
	lab_result debian locks
	lock_count_is inferred
	lab_result debian unmarked
	said 'snapshot: 0 0' 'probe: [01] 0' 'kprobes seen: 0'
	never_said '*refusing*'
	lab_result debian probing
	said 'snapshot: 0 0' 'kprobes seen: [1-9]*'
}

@test "after systemd kills a run, check reports what is left and the next run restores it" {
	lab_result debian unit
	said 'killed changed /dev/loop*' 'check before: */dev/loop* is still in use as swap*' \
		'check before: */proc/sys/vm/page-cluster is 0, and was 3*' 'next: 0 0' 'journals:'
	never_said 'check after: *, and was *'
}

@test "after all that the guests serve and have no page merged, as they would with --force" {
	lab_result debian spared
	said 'merged in web: 0' 'merged in db: 0'
	lab_result debian serving
	[ "$(grep -c '^latency .* wrong=0$' <<<"$output")" = 2 ]
	lab_result debian forced
	said 'merge: 0 0'
	lab_result debian harmed
	said 'merged in web: [1-9]*' 'merged in db: [1-9]*'
}

@test "a mergeable process is found on 6.12, whose ksm_stat does not tell" {
	lab_result debian mergeable
	said 'merge: 1 0' "*the process 'perl' (pid *), whose memory is mergeable" 'idle: 0 0'
}

@test "a guest that libvirt starts ends a host-wide run" {
	lab_result debian newcomer
	said 'ended: 1 0' "*so as to spare the VM 'web' *"
	never_said '*killed*'
}

@test "the switches are set only by force, by one run at a time, and come back" {
	lab_result patched options
	said 'switch: 1 0' "*: the kernel's switches (*" "*would affect the VM 'web' *"
	lab_result patched overlap
	said 'second: 1 *' 'plain: 1 *' 'first: 143 0' 'results:'
	lab_result patched kill
	said 'killed: 1 0' '*put */keep_on_upgrade back to Y *'
}
