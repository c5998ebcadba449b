#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# check --probe under x86's shadow MMU, which on stock maps eight pages a fault.
# bats file_tags=no:arm64,no:riscv64,no:ppc64le
# shellcheck disable=SC2016

load ../lab/lab
load ../lab/operator

setup_file() {
	local -A modes=([legacy]=kvm.tdp_mmu=0 [shadow]='kvm_amd.npt=0 kvm_intel.ept=0')
	local mode

	for mode in "${!modes[@]}"; do
		host probe probe
		operator_boot "$mode-stock" stock --numa --append "${modes[$mode]}"

		host probe probe
		lab_command settings 'unstall check --json'
		host switches "probe_with_each_off $(switch_parameters | xargs)"
		operator_boot "$mode-patched" patched --numa --append "${modes[$mode]}" --timeout 900
	done
}

# The stalls that the probe saw, and those that it did not.
SEEN='[.stalls[] | select(.probed and .state == "exposed").name] - ["aging-lock"]'
UNSEEN='[.stalls[] | select(.probed and .state == "fixed").name] - ["aging-lock"]'

# Only Linux's own lockless aging covers the shadow MMU.
ages_as_expected() {
	local state=exposed

	if linux_ages_locklessly; then
		state=fixed
	fi
	holds --arg state $state \
		'.stalls[] | select(.name == "aging-lock") | .probed and .state == $state'
}

stock_is_exposed() {
	lab_result "$1-stock" probe
	holds "$SEEN"' == ["release", "protect", "huge-split", "vma-split", "restore",
		"retry", "numa-scan"]'
	ages_as_expected
}

patched_loses_only_splits() {
	lab_result "$1-patched" probe
	holds "$SEEN == [\"huge-split\"]"
	holds "$UNSEEN"' == ["release", "protect", "vma-split", "restore", "retry",
		"retry-lock", "numa-scan"]'
	holds '.stalls[] | select(.name == "huge-split").evidence | test("probed: 1.00")'
	ages_as_expected
	lab_result "$1-patched" settings 1
	holds "$(in_state exposed) == [\"huge-split\"]"
}

each_switch_shows() {
	lab_result "$1-patched" switches
	holds --slurp "map({(.off): (.check | $SEEN - [\"huge-split\"])}) | add"' |
		with_entries(select(.value != [])) == {map_around: ["restore"],
		keep_on_upgrade: ["release"], keep_on_write_protect: ["protect"],
		precise_vma_split: ["vma-split"], precise_numa_scan: ["numa-scan"],
		precise_retry: ["retry"]}'
}

# bats test_tags=stock
@test "with tdp_mmu=0, the probe finds a stock kernel exposed" {
	stock_is_exposed legacy
}

# bats test_tags=stock
@test "with npt=0, the probe finds a stock kernel exposed" {
	stock_is_exposed shadow
}

@test "with tdp_mmu=0, the patched kernel is exposed only to splits" {
	patched_loses_only_splits legacy
}

@test "with npt=0, the patched kernel is exposed only to splits" {
	patched_loses_only_splits shadow
}

@test "with tdp_mmu=0 and a switch off, the probe finds that stall" {
	each_switch_shows legacy
}

@test "with npt=0 and a switch off, the probe finds that stall" {
	each_switch_shows shadow
}
