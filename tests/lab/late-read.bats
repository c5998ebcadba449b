#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# bats file_tags=no:arm64,no:riscv64,no:ppc64le
#
# x86's TDP MMU does not flush when a fault replaces a leaf, so a fault must
# never take write access away.

load lab

setup_file() {
	lab_command race 'unstall-runner late_read'
	lab_boot main patched --cpus 1
}

@test "a read fault that a write has overtaken leaves the page writable" {
	lab_result main race
	assert_checks
	# Else the read was repeated, and there was no race.
	assert_samples retries == 0 phase=race
	assert_samples faults == 0 phase=write_after
}
