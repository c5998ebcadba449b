#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
#
# Every workaround of unstall check, as it prints it: the stall and the verdict
# go when it is applied, and come back when it is undone.
# bats file_tags=no:riscv64,no:ppc64le
# shellcheck disable=SC2016,SC2030,SC2031,SC2154

load ../quick/mock-host
load ../lab/lab
load ../lab/operator

MM=/sys/module/mmu_notifier/parameters
PARAMETERS=/sys/module/kvm/parameters
SCRIPT=(--add "$TOP/tests/deep/workarounds-host.bash:/bin/workarounds")

# try NAME 'FUNCTION ARGS...': queue a function of workarounds-host.bash.
try() {
	lab_command "$1" "bash /bin/workarounds $2"
}

setup_file() {
	[[ $LAB_ARCH == x86_64 ]] || return 0

	try numa numa_balancing
	try ksm ksm_by_hand
	try ksmtuned ksm_by_ksmtuned
	try ksm-stopped ksm_stopped
	host_boot settings 6.12 --numa --timeout 3600 "${SCRIPT[@]}"

	try reclaim reclaim
	host_boot reclaim 6.12 --swap 512M --timeout 3600 "${SCRIPT[@]}"

	lab_prepare 'write /proc/sys/kernel/numa_balancing 0'
	try release "switched_off release $MM/keep_on_upgrade N"
	try protect "switched_off protect $MM/keep_on_write_protect N"
	try huge-split "switched_off huge-split $MM/keep_on_split N"
	try vma-split "switched_off vma-split $MM/precise_vma_split N"
	try restore "switched_off restore $PARAMETERS/map_around N"
	try retry "switched_off retry $PARAMETERS/precise_retry N"
	try numa-scan "with_numa_balancing switched_off numa-scan $MM/precise_numa_scan N"
	try aging-batch 'switched_off aging-batch /sys/kernel/mm/lru_gen/enabled 0x0007'
	try swap-in "switched_off swap-in $PARAMETERS/precise_async_pf N"
	operator_boot switches patched --numa --timeout 900 "${SCRIPT[@]}"
}

# How the text of each function of cli/check/workarounds.c begins.
declare -gA TEXTS=(
	[turn_switch_on]='echo (Y > /sys/module/|0x000f > /sys/kernel/mm/lru_gen/)'
	[stop_numa_balancing]='echo 0 > /proc/sys/kernel/numa_balancing'
	[unmerge]='echo 2 > '
	[stop_ksmtuned_and_unmerge]='systemctl stop ksmtuned && '
	[lock_guest_ram]='restart each VM with its RAM locked'
)

# works STALL WORKAROUND LEAST [RESIDUE]: by the steps in $output. The count is at
# least LEAST without the workaround, and at most RESIDUE, by default 0, with it.
works() {
	holds --slurp --arg stall "$1" --arg text "^${TEXTS[$2]}" \
		--argjson least "$3" --argjson residue "${4-0}" '
		def stalled: .state == "exposed" and .count >= $least and
			(.workaround | test($text));
		def calm: (.state == "fixed" or .state == "not applicable") and .count <= $residue;
		map(select(.stall == $stall)) | map(.step) == ["before", "applied", "undone"] and
		(.[0] | stalled) and (.[1] | calm) and (.[2] | stalled)'
}

# bats test_tags=no:arm64
@test "every workaround that check has for a stall is tried here" {
	local offered tried

	offered=$(awk '$1 == ".name" { stall = $3 }
		$1 == ".workarounds" { for (i = 4; i < NF; i++) print stall, $i }' \
		"$TOP/cli/check/stalls.c" | tr -d '",' | sort)
	tried=$(awk '$1 == "works" { print $2, $3 }' "$BATS_TEST_FILENAME" | sort -u)
	diff <(echo "$offered") <(echo "$tried")

	# Advice comes from nowhere else.
	[ "$(grep -rlE -e '(->|\.)workaround = ' "$TOP/cli")" = "$TOP/cli/check/workarounds.c" ]
}

# bats test_tags=no:arm64
@test "turning NUMA balancing off ends its scans of libvirt's guests" {
	lab_result settings numa
	works numa-scan stop_numa_balancing 10
}

# bats test_tags=no:arm64
@test "unmerging ends the guests' copies" {
	lab_result settings ksm
	works ksm unmerge 10
}

# bats test_tags=no:arm64
@test "with KSM merely stopped the copies go on, until it has unmerged" {
	lab_result settings ksm-stopped
	holds --slurp 'map(.state) == ["exposed", "not applicable"] and
		.[0].count >= 10 and .[1].count == 0'
}

# bats test_tags=no:arm64
@test "stopping ksmtuned keeps KSM off" {
	lab_result settings ksmtuned
	works ksm stop_ksmtuned_and_unmerge 10
}

# bats test_tags=no:arm64
@test "locked RAM is neither aged nor swapped, for a VM's own limit or its parent's" {
	lab_result reclaim reclaim
	works aging-lock lock_guest_ram 10
	works aging-batch lock_guest_ram 10
	works swap-in lock_guest_ram 10
}

# bats test_tags=no:arm64
@test "turning a switch on ends its stall" {
	output=$(for stall in release protect huge-split vma-split retry numa-scan aging-batch swap-in; do
		lab_result switches $stall >&2 && echo "$output"
	done)
	works release turn_switch_on 0.9
	works protect turn_switch_on 0.9
	works huge-split turn_switch_on 0.9
	works vma-split turn_switch_on 0.9
	works retry turn_switch_on 0.9
	works numa-scan turn_switch_on 0.9
	works aging-batch turn_switch_on 0.9 0.04
	works swap-in turn_switch_on 0.1
}

# bats test_tags=no:arm64
@test "turning map_around on ends the faults on pages that the host has" {
	lab_result switches restore
	works restore turn_switch_on 0.9 0.016
}

# Two switches matter only on arm64, where the lab's small host cannot run the
# command. So check advises a mock of that host, and both take the advice.

# advice STALL FILTER
advice() {
	"$BUILD/unstall" check --json | jq -r ".stalls[] | select(.name == \"$1\") | $2"
}

# arm64_step STALL NAME COMMAND: notes the verdict, and queues the count.
arm64_step() {
	local value file

	read -r _ value _ file <<<"$3"
	put "$file" "$value"
	lab_prepare "write $file $value"
	lab_command "$2" 'unstall-runner probe'
	advice "$1" "{step: \"$2\", stall: .name, state, workaround}" >"$2"
}

# arm64_cycle STALL SWITCH: leaves the steps in $output.
arm64_cycle() {
	local step undo

	mock_host
	put proc/sys/kernel/arch aarch64
	arm64_step "$1" before "echo N > $PARAMETERS/$2"
	undo=$(advice "$1" .undo)
	arm64_step "$1" applied "$(advice "$1" .workaround)"
	arm64_step "$1" undone "$undo"
	lab_boot "$1" patched

	for step in before applied undone; do
		lab_result "$1" $step
		jq ".count = $(sed -n "s/^sample phase=$1 .*=//p" <<<"$output")" $step >>steps
	done
	output=$(<steps)
}

# bats test_tags=no:x86_64
@test "turning early_retry on ends retries under the lock" {
	arm64_cycle retry-lock early_retry
	works retry-lock turn_switch_on 0.9
}

# bats test_tags=no:x86_64
@test "turning lockless_aging on ends aging under the lock" {
	arm64_cycle aging-lock lockless_aging
	works aging-lock turn_switch_on 0.9
}
