#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The order of the real series. tests/lab/groups.bats applies its groups.

load cli
load groups

FIXES='*-fixes|dirty-ring|eager-split'
DEBUG_AIDS='checker|race-tests|flush-checker'

kind_of() {
	if [[ $1 == @($FIXES) ]]; then
		echo 1-fix
	elif [[ $1 == @($DEBUG_AIDS) ]]; then
		echo 3-debug-aid
	else
		echo 2-feature
	fi
}

in_order() {
	local name

	for name in $(group_names); do
		kind_of "$name"
	done | sort -c
}

@test "fixes of Linux come first, then features, then debug aids" {
	for_each_base in_order
}

needs_only_what_it_may() {
	local files

	mapfile -t files < <("$TOP/kernel/group" patches "$1")
	# It comes after all that it needs.
	[[ ${files[-1]} == */[0-9][0-9]-$1/* ]]
	case $(kind_of "$1") in
	1-fix) [[ ${files[0]%/*} == "${files[-1]%/*}" ]] ;;
	2-feature) run -1 grep -lE '^\+.*(PROVE_STAGE2|check_stage2|stage2_hold)' "${files[@]}" ;;
	esac
}

@test "a fix needs nothing, and no feature needs the checker or its hooks" {
	for_each_base for_each_group needs_only_what_it_may
}

all_in_groups() {
	# shellcheck disable=SC2046 # a list
	cmp <("$TOP/kernel/group" patches) <("$TOP/kernel/group" patches $(group_names))
}

@test "every patch is in a group, and every group has a letter" {
	for_each_base all_in_groups
	for_each_base for_each_group "$TOP/kernel/group" letter
}

# This is for safety. Both would apply and build without it.
splits_check_extents() {
	"$TOP/kernel/group" letter retry | grep -q "Check a huge mapping's whole extent"
	grep -qE '^Needs:.* retry( |$)' "$TOP/kernel/$BASE"/[0-9][0-9]-split/letter
}

@test "splits cannot be had without the check of a huge mapping's whole extent" {
	for_each_base splits_check_extents
}
