#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The probe behind check --probe, on an architecture where every switch counts.
# bats file_tags=no:x86_64,no:riscv64,no:ppc64le
# shellcheck disable=SC2154

load ../lab/lab

STALLS=(release protect huge-split vma-split restore retry retry-lock aging-lock)
# The stall that comes back with a switch off. The other switches bring none back
# that the probe can see here.
declare -gA STALL_OF=([keep_on_upgrade]=release [keep_on_write_protect]=protect
	[keep_on_split]=huge-split [precise_vma_split]=vma-split [precise_retry]=retry
	[early_retry]=retry-lock [lockless_aging]=aging-lock [map_around]=restore)

setup_file() {
	local switch

	lab_command probe 'unstall-runner probe'
	lab_boot stock stock

	lab_command probe 'unstall-runner probe'
	for switch in $(effective_switches); do
		lab_command "$switch" "unstall-runner probe --switch=$switch=0"
	done
	lab_boot patched patched --timeout 900
}

# stalls OPERATOR: those whose one metric compares so with a half.
stalls() {
	awk -F '[ =]' '$1 == "sample" && $NF '"$1"' 0.5 { print $3 }' <<<"$output" | xargs
}

# bats test_tags=stock
@test "the probe finds a stock kernel exposed to all that it can count there" {
	lab_result stock probe
	[[ $(stalls '>=') == "${STALLS[*]:0:6}"?( aging-lock) && -z $(stalls '<') ]]
}

@test "the probe finds the patched kernel exposed to none" {
	lab_result patched probe
	[ "$(stalls '<')" = "${STALLS[*]}" ]
}

@test "with each switch off, the probe finds that stall and no other" {
	for switch in $(effective_switches); do
		lab_result patched "$switch"
		[ "$(stalls '>=')" = "${STALL_OF[$switch]-}" ]
	done
}
