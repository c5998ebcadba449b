#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
#
# What the runner does on a host that lacks something, and what it leaves.
#
# bats file_tags=no:arm64,no:riscv64,no:ppc64le

load lab

THP=/sys/kernel/mm/transparent_hugepage/enabled
SWITCH=$(switch_parameter keep_on_upgrade)
TINY='--size=1M --repeats=1'
NOBODY='setpriv --reuid=65534 --regid=65534 --clear-groups'

setup_file() {
	local endless='unstall-runner mprotect --size=1M --repeats=1000000 --switch=keep_on_upgrade=0'
	local signal

	lab_command brief 'unstall-runner snapshot --size=1M --repeats=2 --parts=protect'
	lab_command long 'unstall-runner snapshot --size=1M --repeats=100 --parts=protect'
	lab_command wide "unstall-runner snapshot $TINY --parts=release --vcpus=64"
	lab_command huge 'unstall-runner snapshot --size=1T'
	lab_command hugetlb "unstall-runner snapshot $TINY --backing=hugetlb"
	lab_prepare "write $THP never"
	lab_command thp "unstall-runner snapshot $TINY --backing=thp"

	lab_command switched "unstall-runner mprotect $TINY --switch=keep_on_upgrade=0"
	lab_command bad-switch "unstall-runner mprotect --switch=keep_on_upgrade=0,nope=1"
	lab_command after-exit "cat $SWITCH"
	# The first record shows that the switch is set; then send the signal.
	for signal in INT TERM; do
		lab_command "$signal" "bash -c '{ echo \$BASHPID; exec $endless; } | { read pid; read host; \
			cat $SWITCH; kill -$signal \$pid; cat >/dev/null; }; echo \${PIPESTATUS[0]}; cat $SWITCH'"
	done
	lab_command PIPE "bash -c '$endless | { read host; cat $SWITCH; }; \
		echo \${PIPESTATUS[0]}; cat $SWITCH'"
	lab_command vms "find /sys/kernel/debug/kvm -mindepth 1 -type d"

	lab_prepare 'chmod 600 /dev/kvm'
	lab_command denied "$NOBODY unstall-runner mprotect $TINY"
	lab_prepare 'chmod 666 /dev/kvm'
	lab_command unprivileged "$NOBODY unstall-runner mprotect $TINY"
	lab_command no-uffd "$NOBODY unstall-runner snapshot $TINY"
	lab_prepare 'rm /dev/kvm'
	lab_command no-kvm "unstall-runner mprotect $TINY"
	lab_boot ours patched --host-usr
}

# assert_refused COMMAND TEXT: it failed, with a hint and this in its message.
# shellcheck disable=SC2154
assert_refused() {
	lab_result ours "$1" 1
	[[ $stderr == "unstall: "*"$2"*"hint: "* ]] || fail "$stderr"
	[ "${lines[-1]}" = "end status=failed" ]
}

@test "the runner needs under 16 MiB beyond guest RAM, however long it runs" {
	lab_result ours wide
	assert_samples extra_bytes '<=' $((16 << 20)) phase=footprint
	lab_result ours brief
	brief=$(sample_sum extra_bytes phase=footprint)
	lab_result ours long
	# The kernel batches its count of resident pages, hence the margin.
	assert_samples extra_bytes '<=' $((brief + (512 << 10))) phase=footprint
}

@test "a size beyond free memory is refused" {
	assert_refused huge "1048576 MiB of guest memory is more than"
}

@test "a backing that is not available is named" {
	assert_refused hugetlb "backing hugetlb is not available"
	assert_refused thp "backing thp is not available"
}

@test "a missing or forbidden /dev/kvm is named" {
	assert_refused denied "cannot open /dev/kvm: Permission denied"
	assert_refused no-kvm "cannot open /dev/kvm: No such file"
}

@test "without root it counts what it can, and says what it may not use" {
	lab_result ours unprivileged
	assert_samples faults == 0 phase=control
	assert_refused no-uffd "cannot use userfaultfd"
}

@test "a switch is put back after a run, and after a refused one" {
	lab_result ours switched
	[ "$(record_values host switch.keep_on_upgrade)" = 0 ]
	lab_result ours bad-switch 2
	[[ $stderr == *"no switch called 'nope'"* ]]
	lab_result ours after-exit
	[ "$output" = Y ]
}

@test "Ctrl-C, SIGTERM and a closed pipe leave nothing behind" {
	for signal in INT TERM PIPE; do
		lab_result ours $signal
		[ "${lines[*]}" = "N $((128 + $(kill -l $signal))) Y" ]
	done
	lab_result ours vms
	[ -z "$output" ]
}

# curve OPTION...: the latency curve that unstall makes of those records.
curve() {
	"$BUILD/unstall" bench --json - "$@" |
		jq -ce '.runs[0].cases[0].phases.after_protect.latency_ns | map_values(round)'
}

@test "a run that is merged with itself keeps its latency curve" {
	lab_result ours brief
	records=$BATS_TEST_TMPDIR/records
	echo "$output" >"$records"
	alone=$(curve --records "$records")
	merged=$(curve --records "$records" --records "$records" --merge)
	jq -ne --argjson a "$alone" --argjson b "$merged" \
		'($a | keys) == ($b | keys) and all($a | keys[]; ($a[.] - $b[.] | fabs) <= 1)'
}
