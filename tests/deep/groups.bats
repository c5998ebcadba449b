#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# What those who build their own kernel get: a group alone, or upstream's source.

load ../lab/lab
load ../quick/groups

# A group for one architecture is left to that one, and the others to x86_64 and
# arm64. Selftests are not part of the kernel.
compiles() {
	local series=$BATS_TEST_TMPDIR/$BASE-$1 list

	case $1 in
	powerpc*) [[ $LAB_ARCH == ppc64le ]] ;;
	riscv*) [[ $LAB_ARCH == riscv64 ]] ;;
	selftest) false ;;
	*) [[ $LAB_ARCH == @(x86_64|arm64) ]] ;;
	esac || return 0
	mkdir "$series"
	list=$("$TOP/kernel/group" patches "$1")
	xargs -d '\n' cp -t "$series" <<<"$list"
	SERIES=$series "$TOP/kernel/verify" --whole "$LAB_ARCH"
}

@test "each group compiles with only its prerequisites" {
	for_each_base for_each_group compiles
}

applies_upstream() {
	local source tree=$BATS_TEST_TMPDIR/$BASE

	source=$("$TOP/lab/fetch" --upstream)
	[[ $source != $("$TOP/lab/fetch") ]]
	for_each_group "$TOP/kernel/apply" --dry-run "$source" --groups

	cp -al "$source" "$tree" 2>/dev/null || cp -aT --remove-destination "$source" "$tree"
	"$TOP/kernel/apply" "$tree"
	grep -q keep_on_upgrade "$tree/mm/mmu_notifier.c"
	[[ $(<"$source/mm/mmu_notifier.c") != *keep_on_upgrade* ]]
	rm -rf "$tree"
}

# bats test_tags=no:arm64,no:riscv64,no:ppc64le
@test "each series and each group applies to upstream's source" {
	for_each_base applies_upstream
}
