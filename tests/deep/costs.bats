#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# bats file_tags=stock,no:riscv64,no:ppc64le
#
# Where the series has nothing to gain, it must cost nothing. The instruction
# clock makes a nanosecond one instruction, whatever else the machine does.

load ../lab/lab

setup_file() {
	local kernel

	for kernel in stock patched; do
		lab_command reads 'unstall-runner snapshot --size=16M --parts=unprotect --trace=never'
		if [[ $LAB_ARCH == x86_64 ]]; then
			lab_command beside 'unstall-runner regress --case=discard_beside'
		fi
		lab_boot "$kernel" "$kernel" --icount --append 'kvm.check_stage2=0 norandmaps'
	done
}

# least METRIC PHASE. What else the emulated host does can only add to a count.
least() {
	record_values sample "$1" "phase=$2" | sort -g | head -n 1
}

# no_worse COMMAND METRIC PHASE
no_worse() {
	local stock

	lab_result stock "$1"
	stock=$(least "$2" "$3")
	lab_result patched "$1"
	assert_number "$(least "$2" "$3")" '<=' "$stock" "$2"
}

@test "undisturbed reads take no more instructions than on stock" {
	no_worse reads p50_ns control
	no_worse reads p99_ns control
}

# bats test_tags=no:arm64
@test "a guest beside a long discard, in the same huge page, delays it no more than on stock" {
	no_worse beside yields discard
	no_worse beside elapsed_ns discard
}
