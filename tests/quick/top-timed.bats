#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# What top and metrics make of the BPF program's tables, on a mock host.
# shellcheck disable=SC2016,SC2030,SC2031

load cli
load mock-host
load mock-probes

MS=1000000
TIME='[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:]{8}'
# On x86_64 and on arm64, a thread inside ioctl(KVM_RUN).
IN_KVM="$([[ $(uname -m) == x86_64 ]] && echo 16 || echo 29) 0xb 0xae80 0x0"

setup_file() {
	[[ $(uname -m) == @(x86_64|aarch64) ]] || skip 'there is no BPF program for this machine'
	build_mock_probes
}

setup() {
	mock_timed_host
	mock_stock 11 web
	mock_stock 12 db
}

teardown() {
	close_terminal
}

sample_during() {
	during "$1" top --once --interval 1 "${@:2}"
}

# asleep TID STATE WCHAN [CALL]: a thread of web.
asleep() {
	mock_thread 11 "$1" 'CPU 0/KVM' "$2"
	put "proc/11/task/$1/wchan" "$3"
	put "proc/11/task/$1/syscall" "${4:-$IN_KVM}"
}

# runnable TID SWITCHES: a thread of web, which has been given a CPU once.
runnable() {
	put "proc/11/task/$1/status" "$(printf '%s:\t%s\n' Name 'CPU 0/KVM' State 'R (running)' \
		voluntary_ctxt_switches 0 nonvoluntary_ctxt_switches "$2")"
}

@test "the order and the cause go by time, not by counts" {
	sample_during 'note 11 111 other swap-in $((300 * MS))
		note 11 111 refault protect $((100 * MS))
		note 11 111 dropped protect 9000
		for n in {1..20}; do note 12 112 refault ksm $MS; done' --json
	[ "$status" = 0 ]
	holds '[.vms[] | .name, .cause] == ["web", "swap-in", "db", "ksm"]'
	holds '.seconds as $s | .vms[0] | [.stall_percent / 40, .avoidable_percent / 10,
		.causes_pages_per_second.protect / 9000, .per_second.pages_zapped / 9000,
		.per_second.invalidations, .per_second.faults / 2] | all(. * $s - 1 | fabs < 0.2)'
	holds '.vms[0] | .worst_stall_seconds == 0.3 and .stalls_by_length == [0, 0, 0, 0, 0, 2, 0] and
		.stall_seconds."swap-in" == 0.3 and .per_second.retries == null'
}

@test "time is per vCPU, and includes waiting for a CPU" {
	mock_vcpu 11 211
	sample_during 'mock_vcpu 11 211 5 $((800 * MS)); note 11 111 other reclaim $((200 * MS))' --json
	holds '.vms[0] | .vcpus == 2 and .cause == "cpu-wait" and
		.stall_seconds."cpu-wait" == 0.4 and .stall_seconds.reclaim == 0.1'
}

@test "a wait for a CPU is avoidable as far as the vCPU ran for avoidable faults" {
	sample_during 'mock_vcpu 11 111 $((400 * MS)) $((200 * MS))
		note 11 111 refault protect $((100 * MS))
		mock_vcpu 12 112 $((400 * MS)) $((200 * MS))
		note 12 112 other swap-in $((100 * MS))' --json --sort pid
	holds '[.vms[] | 100 * .avoidable_percent / .stall_percent | round] == [50, 0]'
}

# wait_beside_unprotects TICKS: meanwhile the host works for so many hundredths of a second.
wait_beside_unprotects() {
	put proc/stat 'cpu  1000 0 1000 5000 0 0 0 0 0 0'
	sample_during "mock_vcpu 11 111 $((400 * MS)) $((200 * MS))
		note 11 111 invalidating protect $((250 * MS))
		put proc/stat 'cpu  1050 0 $((950 + $1)) 9000 0 0 0 0 0 0'" --json web
}

@test "so is it as far as the host's CPUs ran for changes of protection" {
	wait_beside_unprotects 100
	holds '.vms[0] | 100 * .avoidable_percent / .stall_percent | round == 25'
}

@test "on a large and busy host, those explain little of the wait" {
	wait_beside_unprotects 2500
	holds '.vms[0] | 100 * .avoidable_percent / .stall_percent | round == 1'
}

@test "a vCPU that gets no CPU at all loses the whole sample" {
	runnable 111 1
	run -0 unstall top --once --interval 0.1 --json web
	holds '.vms[0] | .stall_percent > 50 and .cause == "cpu-wait"'
}

@test "a vCPU that has a CPU, or has only just woken, is not taken for starved" {
	sample_during 'runnable 111 1' --json web
	holds '.vms[0].stall_percent == 0'
	runnable 111 0
	run -0 unstall top --once --interval 0.1 --json web
	holds '.vms[0].stall_percent == 0'
}

@test "a wait for a CPU is not counted again when the kernel books it" {
	local top

	runnable 111 1
	unstall top --interval 0.1 --json web >samples 3>&- &
	top=$!
	await grep -q '"cause": *"cpu-wait"' samples
	echo "5 $((1000000 * MS)) 2" >schedstat
	mv schedstat root/proc/11/task/111/
	await grep -q '"cause": *"none"' samples
	kill "$top"
	wait "$top" || true
	run -0 cat samples
	holds --slurp '.[-1].vms[0].stall_seconds."cpu-wait" == 1000'
}

@test "lost time without a cause is unexplained, and only no loss is none" {
	sample_during 'note 11 111 refault unexplained 5000; mock_vcpu 12 112 5 $MS'
	row "$TIME 12 0.[01] 0 0 - 0 ~?0 0 ~0 none db"
	row "$TIME 11 0.0 5us [0-9.]+ - 0 ~?0 0 ~0 unexplained web"
}

@test "a stall counts while it lasts, and not again when it ends" {
	note 11 111 waiting userfaultfd $((100 * MS))
	run -0 unstall top --once --interval 0.2 --json
	holds '.vms[0] | .cause == "userfaultfd" and .stall_percent > 80 and .worst_stall_seconds >= 0.3'

	note 11 111 waiting userfaultfd $((30000 * MS))
	sample_during 'note 11 111 other userfaultfd $((30000 * MS))' --json
	holds '.vms[].stall_seconds.userfaultfd == 0'
}

@test "a vCPU that was stuck before top began is not taken for idle" {
	asleep 111 S kvm_vcpu_block
	run -0 unstall top --once --interval 0.1 --json web
	holds '.vms[0] | .stall_percent == 0 and (.paused | not)'
	asleep 111 S handle_userfault
	run -0 unstall top --once --interval 0.1 --json web
	holds '.vms[0] | .stall_percent > 50 and .cause == "userfaultfd"'
	asleep 111 D rwsem_down_read_slowpath
	run -0 unstall top --once --interval 0.1 --json web
	holds '.vms[0] | .stall_percent > 50 and .cause == "unexplained"'
}

@test "a vCPU that is stuck in the VMM is not taken for paused" {
	asleep 111 S handle_userfault '-1 0x7ffc0000 0x55550000'
	run -0 unstall top --once --interval 0.1 --json web
	holds '.vms[0] | .stall_percent > 50 and .cause == "userfaultfd" and (.paused | not)'
	asleep 111 D folio_wait_bit_common '-1 0x7ffc0000 0x55550000'
	run -0 unstall top --once --interval 0.1 --json web
	holds '.vms[0] | .stall_percent > 50 and .cause == "unexplained" and (.paused | not)'
}

@test "a paused VM is marked, and does not lose the time of its pause" {
	note 11 111 waiting swap-in $((100 * MS))
	asleep 111 S futex_wait '202 0x1 0x80 0x0'
	run -0 unstall top --once --interval 0.1
	row "$TIME 11 0.0 0 .* paused web"
	asleep 111 T do_signal_stop
	run -0 unstall metrics --interval 0.1
	row 'unstall_vm_paused\{vm="web",id="11-9"\} 1'
	row 'unstall_vm_paused\{vm="db",id="12-9"\} 0'
}

@test "a vCPU that ends is charged its last stalls" {
	note 11 111 other swap-in $((900 * MS))
	sample_during 'note 11 111 other swap-in $((200 * MS)); rm -r root/proc/11/task/111' --json web
	holds '.vms[0] | .stall_seconds."swap-in" == 0.2 and (.partial | not)'
}

@test "a VM is not charged for another's vCPU that has taken its thread's id" {
	note 11 111 other swap-in $MS
	# The program goes by the id, so it adds db's stall to web's slot.
	sample_during 'rm -r root/proc/11/task/111; mock_vcpu 12 111; mkdir root/proc/111
		note 11 111 other swap-in $((300 * MS))' --json
	holds '[.vms[] | .stall_percent, .worst_stall_seconds, .partial] == [0, 0, true, 0, 0, true]'
	has 'thread id was reused'
}

@test "a thread of the VMM that takes a vCPU's id is no vCPU" {
	local change='mock_vcpu 11 111 5 $((300 * MS)); mock_thread 11 111 worker S 2000
		mkdir -p root/proc/111'

	sample_during "$change" --json web
	holds '.vms[0].stall_percent == 0'
	mock_vcpu 11 111
	note 11 111 waiting swap-in $((100 * MS))
	sample_during "$change" --json web
	holds '.vms[0].stall_percent == 0'
}

@test "a VM that takes another's pid does not inherit its slot" {
	note 11 111 dropped ksm 9
	note 12 112 dropped ksm 9
	sample_during 'mock_started 11 2000'
	[ "$(mock-probes)" = 12 ]
}

@test "on the patched kernel, counts are the kernel's, and nothing is left to gain" {
	mock_counters 11
	mock_counters 12
	sample_during 'mock_counters 11 inval_protect=5000 inval_skipped=5000 inval_reclaim=3
		note 11 111 other reclaim $((200 * MS))' --json
	holds '.vms[0] | .cause == "reclaim" and .avoidable_percent == null and
		.cause_totals.protect == 5000 and .per_second.retries == 0'
}

@test "a program that does not load is explained, and nothing is shown as 0" {
	MOCK_LOAD_ERROR=1 run -3 unstall top --once --interval 10ms
	has 'cannot time faults: permission denied (needs root)'
	row "$TIME 11 >0.0 - - - - - - - unknown web"
	MOCK_LOAD_ERROR=22 run -3 unstall top --once --interval 10ms
	has 'does not load: Invalid argument'
	put sys/kernel/security/lockdown 'none integrity [confidentiality]'
	run -3 unstall top --once --interval 10ms
	has 'cannot time faults: the kernel is locked down'
	rm root/sys/kernel/security/lockdown
	put proc/self/ns/pid ''
	run -3 unstall top --once --interval 10ms
	has "not the host's pid namespace"
}

@test "hidden kernel symbols are said to hide causes" {
	put proc/kallsyms '0000 t shrink_folio_list'
	run -0 unstall top --once --interval 10ms
	has '/proc/kallsyms gives no addresses'
	sample_during 'note 11 111 refault unexplained $((300 * MS))
		note 11 111 dropped unexplained 9' --json web
	holds '.vms[0] | .cause == "unexplained" and .avoidable_percent == null and
		.per_second.invalidations > 0 and
		all(.causes_percent, .stall_seconds, .causes_per_second, .causes_pages_per_second;
			.reclaim == 0 and [.protect, .ksm, .numa] == [null, null, null])'
}

mock_cgroup() {
	local scope=sys/fs/cgroup/machine.slice/web.scope

	put proc/11/task/11/cgroup 0::/machine.slice/web.scope/emulator
	put proc/11/task/111/cgroup 0::/machine.slice/web.scope/vcpu0
	put $scope/emulator/cgroup.procs ''
	put $scope/vcpu0/cgroup.procs ''
	put $scope/vcpu0/cpu.max '25000 100000'
	put $scope/memory.current $(($1 << 20))
	put $scope/memory.max $((100 << 20))
	put $scope/memory.pressure 'some avg10=31.00 avg60=0.00'
	put $scope/memory.stat $'anon 800\nshmem 0\nanon_thp 200\nshmem_thp 0'
	put proc/pressure/memory 'some avg10=2.00 avg60=0.00'
	put proc/meminfo 'MemAvailable:    4194304 kB'
}

@test "one VM is shown with its causes, stalls, mappings and limits" {
	mock_cgroup 99
	put "$KVM/11-9/pages_4k" 512
	put "$KVM/11-9/pages_2m" 3
	put "$KVM/11-9/pages_1g" 0
	sample_during 'note 11 111 other reclaim $((500 * MS)); note 11 111 refault ksm 50000' web
	[ "$status" = 0 ]
	row "# $TIME"
	row 'VM web, pid 11, 1 vCPU'
	has 'the worst stall took 500ms'
	[[ $output == *$'\nreclaim '*$'\nksm '* ]]
	row 'below 100 us 1 #+'
	row 'below 1 s 1 #+'
	row 'Mapped huge 75% of its memory'
	has '99 MiB in use, 100 MiB allowed, memory pressure 31%'
	has '4 GiB available, memory pressure 2%'
	has 'at its own memory limit'
	has /sys/fs/cgroup/machine.slice/web.scope/memory.max
	lacks db
}

@test "the next step tells the VM's own limit from the host's shortage" {
	mock_cgroup 40
	sample_during 'note 11 111 other reclaim $((500 * MS))' web --json
	holds '.vms | length == 1 and (.[0] | (.next_step | test("Free memory on the host")) and
		.huge_percent == 25 and (.inferred | index("huge_percent")))'
	sample_during 'mock_vcpu 11 111 5 $((500 * MS))' web --json
	holds '.vms[0] | .limits.cpu_quota.cpus == 0.25 and (.next_step | test("quota.*vcpu0/cpu.max"))'
}

@test "waiting for swap is reclaim for a VM that is at its limit" {
	mock_cgroup 99
	sample_during 'note 11 111 other swap-in $((500 * MS)); note 12 112 other swap-in $MS' --json
	holds '[.vms[] | .name, .cause] == ["web", "reclaim", "db", "swap-in"]'
}

@test "the live view of one VM scrolls, and ends with the VM" {
	terminal new-session -d -x 80 -y 5 bash --norc
	terminal send-keys "$(which unstall) top db -i 0.1; echo status=\$?" Enter
	await screen_has '^VM +db, pid 12'
	terminal send-keys NPage NPage
	await screen_has '^Next step +None'
	rm -r "root/$KVM/12-9"
	await screen_has 'the VM has exited'
}

@test "a single sample has shares for Prometheus, but no counter" {
	during 'note 11 111 other numa $((100 * MS))' metrics --interval 1
	row 'unstall_vm_timed\{vm="web",id="11-9"\} 1'
	row 'unstall_vm_stall_ratio\{vm="web",id="11-9",cause="numa"\} 0\.[0-9]+'
	row 'unstall_vm_worst_stall_seconds\{vm="web",id="11-9"\} 0\.1'
	lacks stall_seconds_total
}
