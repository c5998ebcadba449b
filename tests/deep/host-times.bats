#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The time that top reports, against what a libvirt guest itself measures.
#
# The clock counts instructions. By the wall clock, a guest would also measure the
# emulator's waits for a CPU, and its timer ticks, which take a quarter of its time.
#
# The emulator often hangs on this clock. Run it again after a
# timeout.
# bats file_tags=no:arm64,no:riscv64,no:ppc64le
# shellcheck disable=SC2016,SC2154

load ../lab/lab
load ../lab/operator
load host-trials

describe() {
	step prepare
	step swap_to_memory
	step start_top
	trial nothing 'nothing web'
	trial dirty_log 'dirty_log db'
	trial quota 'quota web'
	trial snapshot 'snapshot web'
	trial swap_in 'swap_in web'
	lab_command reclaim 'bash /bin/stall-host observe long_reclaim web'
	trials_boot "$@" 0 --icount --timeout 900
}

setup_file() {
	describe debian 6.12
	describe ours patched
}

# figure BOOT TRIAL FILTER
figure() {
	lab_result "$1" "$2" >/dev/null
	jq --slurp "$DEFINE $3" <<<"$output"
}

# lost BOOT TRIAL NAME: prints the seconds by top and by the guest, each beyond what
# the other guest lost meanwhile to the build machine.
lost() {
	figure "$1" "$2" '"'"$3"'" as $name | (["web", "db"] - [$name])[0] as $other |
		(guest($other) | .seconds / .requests) as $usual |
		(causes($name) | add) - (causes($other) | add),
		(guest($name) | .seconds - .requests * $usual)' | xargs
}

agrees_with_guest() {
	local trial ours theirs status=0

	for trial in reclaim:web swap_in:web snapshot:web dirty_log:db quota:web; do
		read -r ours theirs < <(lost "$1" "${trial%:*}" "${trial#*:}")
		printf '# %s, %s: %.3f s by top, %.3f s by the guest\n' "$1" "${trial%:*}" "$ours" "$theirs" >&3
		awk "BEGIN { exit !($ours >= 0.75 * $theirs && $ours <= 1.25 * $theirs) }" || status=1
	done
	return $status
}

@test "on Debian's kernel, the time lost is within 25% of the guest's own measure" {
	agrees_with_guest debian
}

@test "on our kernel, the time lost is within 25% of the guest's own measure" {
	agrees_with_guest ours
}

@test "on Debian's kernel, an undisturbed guest loses less than 1%" {
	percent=$(figure debian nothing '[.[].vms[]?.stall_percent] | add / length')
	echo "# undisturbed: $percent%" >&3
	assert_number "$percent" '<' 1
}

@test "the estimate is within 20 points of what our kernel removes" {
	local trial stock patched avoidable status=0

	for trial in snapshot swap_in; do
		read -r stock _ < <(lost debian $trial web)
		read -r patched _ < <(lost ours $trial web)
		avoidable=$(figure debian $trial '[entries("web") | .avoidable_percent * .seconds / 100] | add')
		awk -v trial=$trial "BEGIN {
			estimate = 100 * $avoidable / $stock
			real = 100 * ($stock - $patched) / $stock
			printf \"# %s: estimated %.0f%%, removed %.0f%%\n\", trial, estimate, real
			exit (estimate - real) ^ 2 > 20 ^ 2
		}" >&3 || status=1
	done
	return $status
}
