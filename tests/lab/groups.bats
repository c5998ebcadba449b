#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The series and its groups, against Debian's source. Nothing is built or booted.
# bats file_tags=no:arm64,no:riscv64,no:ppc64le

load lab
load ../quick/groups

applies() {
	local source

	source=$("$TOP/lab/fetch")
	"$TOP/kernel/apply" --dry-run ${1:+--groups "$1"} "$source"
}

@test "each series applies to Debian's tree" {
	for_each_base applies
}

@test "each group applies with only its prerequisites" {
	for_each_base for_each_group applies
}
