# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# For the tests of the real series' feature groups. Needs $TOP.

# for_each_base COMMAND...: run it with BASE= set to each base that has a series.
for_each_base() {
	local folder

	for folder in "$TOP"/kernel/[0-9]*/; do
		BASE=$(basename "$folder") "$@"
	done
}

group_names() {
	"$TOP/kernel/group" list | grep -o '^[a-z][^ ]*'
}

# for_each_group COMMAND...: run it with each group of $BASE as its last argument.
for_each_group() {
	local names name

	names=$(group_names)
	for name in $names; do
		echo "$BASE $name"
		"$@" "$name"
	done
}
