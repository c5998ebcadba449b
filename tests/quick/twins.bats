#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
#
# A 6.12 patch's twin is the 7.3 patch with the same subject. If the two add or
# remove different lines, or if there is no twin, the 6.12 changelog ends in a
# note that says how or why, as a backport to a stable kernel does.

load cli

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

subject() {
	git mailinfo /dev/null /dev/null <"$1" | sed -n 's/^Subject: //p'
}

# Only the lines that a patch adds and removes: not where, and not blank ones.
changed_lines() {
	sed -nE '/^diff --git /,$ { /^(\+\+\+|---) /d; /^[-+]./p }' "$1"
}

has_note() {
	sed '/^---$/q' "$1" | grep -q '^\[ 6\.12: [A-Za-z]'
}

# check_twins FOLDER: print what is wrong with the series in it.
check_twins() {
	local -A twin_of
	local file twin

	for file in "$1"/7.3/*/*.patch; do
		twin_of[$(subject "$file")]=$file
	done
	for file in "$1"/6.12/*/*.patch; do
		twin=${twin_of[$(subject "$file")]-}
		if [[ -n $twin ]] && cmp -s <(changed_lines "$file") <(changed_lines "$twin"); then
			if has_note "$file"; then
				echo "${file##*/} has a note, but does not differ"
			fi
		elif ! has_note "$file"; then
			echo "${file##*/} does not say how it differs"
		fi
	done
}

@test "a 6.12 patch that differs from its twin says how" {
	run -0 check_twins "$TOP/kernel"
	[[ -z $output ]]
}

@test "a change to one twin alone is noticed, and so is a note that is left over" {
	mkdir -p {7.3,6.12}/01-group
	cp "$TOP"/kernel/7.3/*/0001-*.patch 7.3/01-group/a.patch
	cp 7.3/01-group/a.patch 6.12/01-group
	run -0 check_twins .
	[[ -z $output ]]

	echo '+int extra;' >>7.3/01-group/a.patch
	run -0 check_twins .
	has 'does not say how it differs'

	sed -i 's/^---$/[ 6.12: There is no extra. ]\n&/' 6.12/01-group/a.patch
	run -0 check_twins .
	[[ -z $output ]]

	echo '+int extra;' >>6.12/01-group/a.patch
	run -0 check_twins .
	has 'does not differ'
}
