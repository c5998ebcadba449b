#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The time that top reports, against what a libvirt guest itself measures.
#
# The clock counts instructions. By the wall clock, a guest would also measure the
# emulator's waits for a CPU, and its timer ticks, which take a quarter of its time.
# That clock has one CPU, so the guest that is not being measured is paused.
# bats file_tags=no:arm64,no:riscv64,no:ppc64le
# shellcheck disable=SC2016,SC2154

load ../lab/lab
load ../lab/operator
load host-trials

# trial_alone NAME DISTURBANCE VICTIM
trial_alone() {
	lab_command "$1" "bash /bin/stall-host alone trial $2 $3"
}

describe() {
	step prepare
	step swap_to_memory
	step start_top
	# A trial ends with a sweep, which shifts the guest's requests against the timer
	# ticks. A tick in every request costs a quarter as much as the dirty log.
	lab_command usual_db 'bash /bin/stall-host alone observe nothing db'
	trial_alone dirty_log dirty_log db
	step 'share_cpu db'
	trial_alone snapshot_db snapshot db
	trial_alone watched_db watched_snapshot db
	trial_alone usual_web nothing web
	trial_alone quota quota web
	trial_alone snapshot snapshot web
	trial_alone watched watched_snapshot web
	trial_alone swap_in swap_in web
	# The first swap-in began with huge pages, so it cannot be one of this pair.
	if [[ $1 == ours ]]; then
		trial_alone swap_in_on swap_in web
		step "set_switches 0 $(switch_parameters | xargs)"
		trial_alone swap_in_off swap_in web
		step "set_switches 1 $(switch_parameters | xargs)"
	fi
	lab_command reclaim 'bash /bin/stall-host alone observe long_reclaim web'
	# Otherwise a VMM that is in the kernel keeps the CPU from a vCPU that it has woken.
	trials_boot "$@" 0 --icount --append preempt=full --timeout 900
}

setup_file() {
	local qemu

	qemu=$("$TOP/tests/deep/mended-qemu")
	export PATH=$qemu:$PATH
	# The same release as ours, so that the series is what differs.
	describe debian "${BASE:-7.3}"
	describe ours patched
}

# figure BOOT TRIAL FILTER
figure() {
	lab_result "$1" "$2" >/dev/null || return
	jq --slurp "$DEFINE $3" <<<"$output"
}

# lost BOOT TRIAL NAME: sets $by_top to all the seconds that top reports, and
# $by_guest to how much longer than usual the guest's requests took.
lost() {
	local usual

	usual=$(figure "$1" "usual_$3" "guest(\"$3\") | .seconds / .requests")
	by_top=$(figure "$1" "$2" "causes(\"$3\") | add")
	by_guest=$(figure "$1" "$2" "guest(\"$3\") | .seconds - .requests * $usual")
}

# print_times BOOT TRIAL
print_times() {
	printf '# %s, %s: %.4f s by top, %.4f s by the guest\n' "$1" "$2" "$by_top" "$by_guest" >&3
}

# agrees_with_guest BOOT TRIAL:NAME...
agrees_with_guest() {
	local trial status=0

	for trial in "${@:2}"; do
		lost "$1" "${trial%:*}" "${trial#*:}"
		print_times "$1" "${trial%:*}"
		awk "BEGIN { exit !($by_top >= 0.75 * $by_guest && $by_top <= 1.25 * $by_guest) }" ||
			status=1
	done
	return $status
}

@test "on Debian's kernel, the time lost is within 25% of the guest's own measure" {
	agrees_with_guest debian reclaim:web swap_in:web dirty_log:db quota:web
}

@test "on our kernel, the time lost is within 25% of the guest's own measure" {
	agrees_with_guest ours reclaim:web swap_in:web dirty_log:db quota:web
}

# A snapshot is over after a few requests, and about half of its stalls hit the guest's
# kernel between them. Only a guest that stays awake can measure those.
@test "on Debian's kernel, so is the time lost to a snapshot" {
	agrees_with_guest debian watched:web watched_db:db
}

@test "on our kernel, so is the time lost to a snapshot" {
	agrees_with_guest ours watched:web watched_db:db
}

@test "top does not miss what a snapshot costs the requests of a guest that sleeps" {
	local boot trial

	for boot in debian ours; do
		for trial in snapshot:web snapshot_db:db; do
			lost $boot "${trial%:*}" "${trial#*:}"
			print_times $boot "${trial%:*}"
			awk "BEGIN { exit !($by_top >= 0.75 * $by_guest) }"
		done
	done
}

loses_little_undisturbed() {
	local name percent

	for name in web db; do
		percent=$(figure "$1" usual_$name "[entries(\"$name\").stall_percent] | add / length")
		echo "# $1, $name undisturbed: $percent%" >&3
		assert_number "$percent" '<' 1
	done
}

@test "on Debian's kernel, an undisturbed guest loses less than 1%" {
	loses_little_undisturbed debian
}

@test "on our kernel, an undisturbed guest loses less than 1%" {
	loses_little_undisturbed ours
}

# estimates NAME TRIAL BOOT BEFORE AFTER: the share that top calls avoidable in TRIAL
# on Debian's kernel is within 20 points of the fall from BEFORE on BOOT to AFTER on ours.
estimates() {
	local avoidable stock before

	avoidable=$(figure debian "$2" \
		"[entries(\"$1\") | .avoidable_percent * .seconds / 100] | add")
	lost debian "$2" "$1"
	stock=$by_top
	lost "$3" "$4" "$1"
	before=$by_top
	lost ours "$5" "$1"
	awk -v trial="$2" "BEGIN {
		estimate = 100 * $avoidable / $stock
		real = 100 * ($before - $by_top) / $before
		printf \"# %s: estimated %.0f%%, removed %.0f%%\n\", trial, estimate, real
		exit (estimate - real) ^ 2 > 20 ^ 2
	}" >&3
}

@test "for a snapshot, the estimate is within 20 points of what our kernel removes" {
	estimates web snapshot debian snapshot snapshot
	estimates db snapshot_db debian snapshot_db snapshot_db
}

# Debian's configuration makes the same swap-ins dearer than the lab's does, and the
# series must not get the credit for that.
@test "for swap-in, it is within 20 points of what the switches remove" {
	estimates web swap_in ours swap_in_off swap_in_on
}
