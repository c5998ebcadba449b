#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# top, metrics and wss beside a stuck VMM, on a mock host where a FIFO stands for
# a file that hangs. tests/deep/host-watch.bats holds a real mmap lock.
# shellcheck disable=SC2016,SC2030,SC2031

load cli
load mock-host

STUCK='the VMM is stuck with its mmap lock held'

setup() {
	mock_host
	mock_qemu 11 web
	mock_qemu 12 db
	mkfifo lock
	exec {lock}<>lock
}

# hang PID FILE...
hang() {
	local file

	for file in "${@:2}"; do
		ln -f lock "root/proc/$1/$file"
	done
}

sample() {
	limited unstall top --once --interval 10ms --json --sort pid
}

no_reader_is_left() {
	! find /proc/[0-9]*/fd/0 -lname "$PWD/root/*" 2>/dev/null | grep .
}

@test "a stuck VMM keeps its figures, and the others their names" {
	hang 11 cmdline maps
	run -0 sample
	holds '[.vms[] | .pid, .name, .per_second.faults] == [11, "(kvm/11-9)", 0, 12, "db", 0]'
	holds "[.vms[].notes[]] == [\"cannot read its name: $STUCK\"]"
	limited unstall metrics --interval 10ms
	await no_reader_is_left
}

@test "libvirt's guest is named without its command line" {
	hang 11 cmdline
	ln -s /run/libvirt/qemu/café.1.pid root/proc/11/fd/3
	ln -s /var/lib/libvirt/qemu/disk.img root/proc/12/fd/3
	run -0 sample
	holds '[.vms[] | .name, .vmm] == ["café.1", "libvirt", "db", "qemu"]'
}

@test "a VM keeps its name if its VMM gets stuck while top runs" {
	during 'hang 11 cmdline' top --once --interval 1 --json --sort pid
	holds '[.vms[].name] == ["web", "db"]'
}

@test "a VM gets its name once its VMM moves again" {
	hang 11 cmdline
	timeout 60 unstall top --interval 0.1 >out 3>&- {lock}>&- &
	await grep -q "$STUCK" out
	run ! no_reader_is_left
	printf '%s\0' qemu-kvm -name web >&"$lock"
	exec {lock}>&-
	await grep -q ' web$' out
	kill $!
}

@test "metrics remembers a name for its next run, but not for a reused pid" {
	mkdir root/run
	mock_qemu 13 "$ODD_NAME"
	unstall metrics --interval 10ms | grep ^unstall_vm_measured >before
	[ "$(stat -c %a root/run/unstall-metrics)" = 700 ]
	hang 11 cmdline
	hang 13 cmdline
	limited unstall metrics --interval 10ms | grep ^unstall_vm_measured | diff before -
	run -0 sample
	holds '.vms[0] | .name == "web" and .vmm == "qemu"'

	mock_started 11 2000
	run -0 limited unstall metrics --interval 10ms
	has 'vm="(kvm/11-9)"'
	run ! grep web root/run/unstall-metrics/names.json
}

@test "damaged names from an earlier run are read anew" {
	for text in '{"11-1000": {"na' '[1]' '{"11-1000": {"name": 5}}'; do
		put run/unstall-metrics/names.json "$text"
		run -0 unstall metrics --interval 10ms
		has 'vm="web"'
		jq -e '.["11-1000"].name == "web"' root/run/unstall-metrics/names.json
	done
}

@test "the waits for many stuck VMMs do not add up" {
	for pid in {21..80}; do
		mock_qemu "$pid" "vm$pid"
		hang "$pid" cmdline maps
		rm "root/$KVM/$pid-9/stage2_stats"
	done
	# In turn, they would take 15 seconds.
	run -3 timeout 10 unstall top --once --interval 10ms
	has "cannot read its name: $STUCK"
	row '.* 12 - - 0 0 0 0 0 0 none db'
}

@test "without privilege, no stranger's command line is read" {
	mock_process 13 stranger
	hang 13 cmdline
	chmod 0 root/sys/kernel/debug root/proc/1[123]/fd
	run -3 unprivileged timeout 20 unstall top --once --interval 10ms --json --sort pid
	chmod -R u+rwX root
	holds '[.vms[].name] == ["web", "db"]'
}

@test "wss gives up on a stuck VMM, and says why" {
	hang 11 cmdline maps
	run -3 limited unstall wss web
	has "it may be pid 11: cannot read its name: $STUCK"
	run -3 limited unstall wss 11
	has "cannot read its memory map: $STUCK"
}
