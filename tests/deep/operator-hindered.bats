#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The operator commands without root or debugfs, and under lockdown.
# bats file_tags=no:arm64,no:riscv64,no:ppc64le
# shellcheck disable=SC2016

load ../lab/lab
load ../lab/operator

setup_file() {
	local top='unstall top --once --json --interval 0.5' kernel

	for kernel in stock patched; do
		[[ $kernel == stock ]] || host user_probe probe_as_user
		host nobody "ballooning as_nobody $top"
		host no_debugfs "ballooning without /sys/kernel/debug $top"
		host killed 'after kill_guest'
		[[ $kernel == patched ]] || host reset 'after reset_faults'
		lab_prepare 'write /sys/kernel/security/lockdown integrity'
		host integrity "ballooning $top"
		lab_prepare 'write /sys/kernel/security/lockdown confidentiality'
		host confidentiality "ballooning $top"
		operator_boot $kernel $kernel --cpus 1 --timeout 900
	done
}

# A balloon was seen.
saw_balloon() {
	holds '.vms[0] | .name == "a" and .causes_per_second.discard > 0 and
		.per_second.faults != null'
}

# could_not_tell REASON
could_not_tell() {
	holds --arg why "$1" '([.notes[], .vms[].notes[]] | any(test($why))) and
		all(.vms[]; (.cause | IN("unknown", "cpu-wait")) and .per_second.invalidations == null)'
}

common_answers() {
	lab_result "$1" nobody 3
	could_not_tell 'needs root'
	lab_result "$1" no_debugfs 3
	could_not_tell 'debugfs is not mounted'
	lab_result "$1" killed
	holds '.vms[] | select(.name == "a") | .state == "exited" and .per_second.faults == null'
}

@test "without root, the probe runs what it can and names what it cannot" {
	lab_result patched user_probe
	holds '[.stalls[] | select(.probed).name] ==
		["release", "protect", "huge-split", "vma-split", "restore"]'
	holds '.stalls[] | select(.name == "retry").evidence | test("not probed.*root")'
}

# bats test_tags=stock
@test "when hindered on a stock kernel, top is right or says why not" {
	common_answers stock
	for name in integrity confidentiality; do
		lab_result stock $name 3
		could_not_tell 'locked down'
	done
	lab_result stock reset
	holds '.vms[0] | .per_second.faults == null and (.notes[0] | test("reset"))'
}

@test "the patched kernel's counters need no tracing, and survive lockdown" {
	common_answers patched
	for name in integrity confidentiality; do
		lab_result patched $name
		saw_balloon
		holds '.vms[0].inferred == []'
	done
}
