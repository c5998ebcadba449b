# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154
#
# The mutants and their headers, for tests/mutants/run and tests/run.

# mutant_header PATCH KEY
mutant_header() {
	sed -n "/^--- /q; s/^$2: //p" "$1" | grep . || die "$1 has no $2 line"
}

# Print the mutants of this base.
list_mutants() {
	local dir=$top/tests/mutants patch base

	for patch in "$dir"/*.patch; do
		base=$(sed -n '/^--- /q; s/^Base: //p' "$patch")
		if [[ ${base:-$linux_base} == "$linux_base" &&
			! -e $dir/$linux_base/${patch##*/} ]]; then
			echo "$patch"
		fi
	done
	for patch in "$dir/$linux_base"/*.patch; do
		echo "$patch"
	done
}

# Print the filter for bats that matches the title $1 alone.
title_regex() {
	sed 's/[][\\.*^()+?{}|$]/\\&/g; s/.*/^&$/' <<<"$1"
}
