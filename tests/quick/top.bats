#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# unstall top and unstall metrics, on a mock host whose faults cannot be timed.
# shellcheck disable=SC2016,SC2030,SC2031

load cli
load mock-host

setup() {
	mock_host
}

teardown() {
	close_terminal
	chmod -R u+rwX root
}

sample() {
	unstall top --once --interval 10ms "$@"
}

sample_during() {
	during "$1" top --once --interval 2 "${@:2}"
}

@test "each monitor's VMs are named as their owner knows them" {
	mock_vm 11 qemu-system-x86_64 -name guest=web,,1,debug-threads=on
	mock_vm 12 /usr/bin/kvm -id 100 -name mail,debug-threads=on
	mock_vm 13 /usr/libexec/qemu-kvm --name db,process=qemu:db
	mock_vm 14 /firecracker --id fc-7 --api-sock /run/firecracker.socket
	mock_vm 15 firecracker --api-sock /srv/sandbox-3/firecracker.socket
	mock_vm 16 cloud-hypervisor --api-socket path=/run/build.sock
	mock_vm 17 /opt/own-vmm -name
	mock_vm 18 firecracker --api-sock /tmp/firecracker.socket
	mock_vm 19 firecracker --api-sock /run/firecracker.socket
	run -0 sample --json --sort pid
	holds '[.vms[] | "\(.vmm) \(.name)"] == ["libvirt web,1", "proxmox mail",
		"qemu db", "firecracker fc-7", "firecracker sandbox-3",
		"cloud-hypervisor build", "null own-vmm",
		"firecracker firecracker-18", "firecracker firecracker-19"]'
}

@test "rates, the main cause and the order come from the counters" {
	mock_qemu 11 calm
	mock_qemu 12 busy
	mock_counters 12 stage2_faults=500 inval_numa=9000
	sample_during 'mock_counters 12 stage2_faults=8500 stage2_retries=2000 \
		inval_numa=9100 inval_ksm=300' --json
	[ "$status" = 0 ]
	holds '[.vms[] | .name, .cause] == ["busy", "ksm", "calm", "none"]'
	holds '.seconds as $s | .vms[0].per_second |
		[.faults / 8000, .retries / 2000, .invalidations / 400] |
		all(. * $s - 1 | fabs < 0.2)'
	holds '.vms[0].totals.faults == 8500 and .vms[0].inferred == []'
}

@test "a pipe gets plain lines, one sample after another" {
	mock_qemu 11 'my vm'
	run -0 unstall top --count 2 --interval 10ms
	row 'TIME PID STALL% WORST FAULTS RETRIES INVALS ZAPPED AGED WAITS CAUSE NAME'
	row '[0-9T:-]{19} 11 - - 0 0 0 0 0 0 none my vm'
	row '# cannot time faults: .*'
	[ "${#lines[@]}" = 6 ]
	unstall top --interval 10ms | head -n 5
}

@test "a VM that exits in mid-sample is unknown, and said to have exited" {
	mock_qemu 11 web
	sample_during 'rm -r root/proc/11 root/$KVM/11-9'
	row '[0-9T:-]{19} 11 - - - - - - - - unknown web'
	has "web: it exited during the sample"
}

@test "a reused pid does not inherit the old VM's counts" {
	mock_qemu 11 web
	sample_during 'mock_started 11 2000; mock_counters 11 stage2_faults=99' --json
	holds '[.vms[].state] | sort == ["exited", "new"]'
	holds '[.vms[].per_second.faults] == [null, null]'
}

@test "a stranger with the creating thread's id does not name the VM" {
	mock_counters 11
	mock_process 11 stranger
	run -0 sample --json
	holds '.vms[0] | .pid == null and .name == "(kvm/11-9)"'

	mock_qemu 12 owner
	rm -r "root/$KVM/12-9"
	put "$KVM/11-9/vcpu0/pid" 12
	run -0 sample --json
	holds '[.vms[] | .pid, .name] == [12, "owner"]'
}

@test "a counter that is reset gives unknown, even if the sum still rises" {
	mock_qemu 11 web
	mock_counters 11 stage2_faults=500 inval_ksm=10
	sample_during 'mock_counters 11 stage2_faults=3 inval_numa=50'
	[ "$status" = 3 ]
	row '[0-9T:-]{19} 11 - - - 0 - 0 0 0 unknown web'
	has "a counter was reset"
}

@test "a garbled counter is unknown, not 0" {
	mock_qemu 11 web
	mock_counters 11 stage2_retries=-4 stage2_faults=12x
	run -0 sample
	row '[0-9T:-]{19} 11 - - - - 0 0 0 0 none web'
}

@test "a stock kernel without BTF gives its faults, and why no more" {
	mock_qemu 11 web
	rm "root/$KVM/11-9/stage2_stats"
	put "$KVM/11-9/pf_taken" 7
	run -3 sample
	row '[0-9T:-]{19} 11 - - 0 - - - - - unknown web'
	has "cannot time faults"
}

@test "untimed, skipped invalidations are no cause, and faults without one are not none" {
	mock_qemu 11 paged
	mock_qemu 12 faulting
	sample_during 'mock_counters 11 inval_protect=9000 inval_skipped=9000 inval_reclaim=5
		mock_counters 12 stage2_faults=50' --json --sort pid
	holds '[.vms[].cause] == ["reclaim", "unexplained"]'
}

@test "untimed, swap, pressure and the wait for a CPU still show" {
	mock_qemu 11 swapped
	mock_qemu 12 throttled
	rm "root/$KVM"/*/stage2_stats
	put "$KVM/11-9/pf_taken" 0
	echo 'VmSwap:	  900 kB' >>root/proc/11/status
	put proc/11/task/11/cgroup 0::/vm
	put sys/fs/cgroup/vm/cgroup.procs 11
	put sys/fs/cgroup/vm/memory.current 4096
	put sys/fs/cgroup/vm/memory.pressure 'some avg10=42.10 avg60=0.00'
	mock_vcpu 12 112
	sample_during 'put "$KVM/11-9/pf_taken" 90; sed -i s/900/500/ root/proc/11/status
		mock_vcpu 12 112 5 60000000000'
	[[ ${output#*NAME} == *' >100.0 '*'cpu-wait  throttled'*'swap-in   swapped'* ]]
	has 'swapped: its cgroup waited for memory in 42%'
}

@test "one VM is chosen by its name, pid or Proxmox id" {
	mock_vm 11 /usr/bin/kvm -id 100 -name mail
	mock_vm 12 /usr/bin/kvm -id 13 -name web
	mock_qemu 13 db
	for wanted in mail 11 100 11-9; do
		run -0 sample --json $wanted
		holds '[.vms[] | .name, .proxmox_id] == ["mail", 100]'
	done
	run -0 sample mail
	row 'Time lost not known'
	run -2 sample 13
	has 'which VM?'
	run -1 sample absent
	has 'found no VM'
	run -2 sample mail web
}

@test "without debugfs, VMs are found by their descriptors" {
	mock_qemu 11 web
	mock_process 12 qemu-system-x86_64 -name emulated
	rm -r root/sys/kernel/debug
	run -3 sample
	row '[0-9T:-]{19} 11 - - - - - - - - unknown web'
	has "debugfs is not mounted"
	lacks emulated
}

@test "without privilege it lists what it can, and does not call that all" {
	mock_qemu 11 web
	mock_vm 12 own-vmm
	chmod 0 root/sys/kernel/debug root/proc/1[12]/fd
	run -3 unprivileged unstall top --once --interval 10ms
	row '[0-9T:-]{19} 11 - - - - - - - - unknown web'
	has "there may be more VMs"
	has "needs root"
}

@test "no VMs is an answer only if they could have been seen" {
	run -0 sample
	has "no VM was found"
	rm -r root/proc/1 root/sys
	run -3 sample
}

@test "a hostile name stays text in the table, JSON and metrics" {
	mock_qemu 11 "$ODD_NAME"
	run -0 sample
	[[ ${#lines[@]} == 3 && ${lines[1]} == *" $ODD_TEXT" ]]
	run -0 sample --json
	holds --arg name "$ODD_TEXT" '.vms[0].name == $name'
	run -0 unstall metrics --interval 10ms
	has 'unstall_vm_measured{vm="a\"b\\c\\x0a\\x1b[2J\\xff",id="11-9"} 1'
}

@test "with no locale, as under cron, a VM keeps its name in every output" {
	cron() {
		limited env -i UNSTALL_ROOT=root "$BUILT/unstall" "$@" --interval 10ms
	}
	mock_qemu 11 café-db
	# The second is valid UTF-8, but no character, and so has no width.
	mock_qemu 12 $'caf\xe9 \xef\xb7\x90'
	run -0 cron top --once
	row '.* 11 .* none café-db'
	has 'caf\xe9 \xef\xb7\x90'
	run -0 cron top --once --json --sort pid
	holds '[.vms[].name] == ["café-db", "caf\\xe9 \\xef\\xb7\\x90"]'
	run -0 cron metrics
	has 'unstall_vm_measured{vm="café-db",id="11-9"} 1'
	iconv -f UTF-8 -t UTF-8 <<<"$output"

	terminal new-session -d "env -i TERM=screen UNSTALL_ROOT=root $BUILT/unstall top -i 0.1"
	await screen_has 'none +café-db'
}

@test "bad options are misuse" {
	for option in --interval={0,-1,nan,2parsecs,25h} --count={0,-1,1.5} \
		--sort=size --bogus; do
		run -2 unstall top "$option"
		if [[ $option == *=* ]]; then
			has "'${option#*=}'"
		fi
	done
}

@test "the live view updates, sorts, scrolls, resizes and quits cleanly" {
	mock_qemu 11 "$ODD_NAME"
	for pid in {21..32}; do
		mock_qemu "$pid" "vm$pid"
	done
	terminal new-session -d -x 100 -y 30 bash --norc
	terminal send-keys "$BUILT/unstall top --interval 1; echo status=\$?" Enter
	await screen_has '13 VMs, by stall'
	terminal capture-pane -p | grep -F "$ODD_TEXT"

	top_row_has() {
		terminal capture-pane -p | sed -n 3p | grep -Eq "$1"
	}
	disturbed() {
		mock_counters 25 stage2_faults=$((++n * 90)) inval_discard="$n"
		top_row_has 'discard +vm25' && screen_has 'as for a balloon'
	}
	n=0
	await disturbed
	terminal send-keys p
	await screen_has 'by pid'
	top_row_has '^ *11 '

	terminal resize-window -x 60 -y 10
	await screen_has 'showing 1 to'
	terminal send-keys Down Down
	await top_row_has '^ *22 '
	terminal resize-window -x 3 -y 2
	terminal resize-window -x 80 -y 24
	await screen_has '^ *32 '

	terminal send-keys q
	await screen_has status=0
	run ! screen_has FAULTS
}

@test "Ctrl-C gives the terminal back as it was" {
	terminal new-session -d bash --norc
	terminal send-keys "stty -g >before; $BUILT/unstall top" Enter
	await screen_has 'q quit'
	terminal send-keys C-c
	await eval '! screen_has "q quit"'
	terminal send-keys 'stty -g >after; echo "done $?"' Enter
	await screen_has 'done 0'
	cmp before after
}

@test "SIGTERM ends the live view, even if the terminal takes no output" {
	mock_qemu 11 web
	terminal new-session -d "echo \$\$ >pid; exec $BUILT/unstall top --interval 10ms"
	await screen_has 'none +web'
	perl -MPOSIX -e 'tcflow(0, TCOOFF) or die $!' <"/proc/$(<pid)/fd/1"
	kill "$(<pid)"
	await gone "$(<pid)"
}

@test "metrics replaces its file in one step, readable by node_exporter" {
	mock_qemu 11 web
	mock_counters 11 inval_ksm=9007199254740
	mkdir out
	umask 022
	unstall metrics --interval 10ms --output out/u.prom
	ln out/u.prom first
	unstall metrics --interval 10ms --output out/u.prom
	[[ ! first -ef out/u.prom && $(ls out) == u.prom ]]
	[ "$(stat -c %a out/u.prom)" = 644 ]
	grep -Fx 'unstall_up 1' out/u.prom
	grep -Fx 'unstall_vm_invalidations_total{vm="web",id="11-9",cause="ksm"} 9007199254740' out/u.prom
	run -1 unstall metrics --output absent/u.prom
	run -0 unstall metrics --interval 10ms --json
	holds '.vms[0].cause_totals.ksm == 9007199254740'
}

@test "metrics has no series for what it cannot tell, and says so" {
	mock_qemu 11 web
	rm "root/$KVM/11-9/stage2_stats"
	run -3 unstall metrics --interval 10ms --output u.prom
	has "cannot time faults"
	grep -Fx 'unstall_up 0' u.prom
	grep -Fx 'unstall_vm_measured{vm="web",id="11-9"} 0' u.prom
	grep -Fx 'unstall_vm_timed{vm="web",id="11-9"} 0' u.prom
	run ! grep -E 'per_second|_total|stall_(ratio|seconds)' u.prom
}
