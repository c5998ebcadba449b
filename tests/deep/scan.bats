#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# bats file_tags=no:riscv64,no:ppc64le
#
# The instructions that a round of PAGEMAP_SCAN takes, as memory and runs grow.

load ../lab/lab

TRACK='unstall-runner track --method=scan --every=4 --repeats=1 --trace=never'

setup_file() {
	local kernel

	for kernel in stock patched; do
		lab_command small "$TRACK --size=16M"
		lab_command large "$TRACK --size=160M"
		lab_boot "$kernel" "$kernel" --icount \
			--append 'kvm.check_stage2=0 norandmaps'
	done
}

# instructions BOOT SIZE
instructions() {
	lab_result "$1" "$2" >&2 && assert_checks && sample_median elapsed_ns phase=arm
}

@test "ten times the memory and runs take at most 11 times the instructions" {
	small=$(instructions patched small)
	assert_number "$(instructions patched large)" '<=' $((11 * small))
}

# bats test_tags=stock
@test "a round takes no more instructions than on stock" {
	local size stock

	for size in small large; do
		lab_run stock
		stock=$(instructions stock "$size")
		assert_number "$(instructions patched "$size")" '<=' "$stock" "$size"
	done
}
