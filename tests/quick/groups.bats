#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The feature groups in kernel/groups. tests/lab/groups.bats applies them.

load cli
load groups

subjects() {
	local file

	for file in "$TOP/kernel/$BASE"/*.patch; do
		git mailinfo /dev/null /dev/null <"$file" | sed -n 's/^Subject: //p'
	done
}

@test "every patch is in exactly one group" {
	all=$(for_each_base subjects | sort -u)
	diff - <(sed -n 's/^Patch: //p' "$TOP"/kernel/groups/* | grep -Fx "$all" | sort) <<<"$all"
}

@test "every group has a letter, whose figures are on its base's results page" {
	for_each_base for_each_group "$TOP/kernel/group" letter
}

# Were it only context, a change to the patches could drop it unnoticed.
@test "splits cannot be had without the check of a huge mapping's whole extent" {
	grep -qE '^Needs:.* retry( |$)' "$TOP/kernel/groups/split"
	grep -q "^Patch: .*Check a huge mapping's whole extent" "$TOP/kernel/groups/retry"
}
