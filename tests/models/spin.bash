# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154 # bats sets $output

# spin_verify MODEL [-DMISTAKE]...: leave the verifier's report in $output.
spin_verify() {
	if ! command -v spin >/dev/null; then
		echo "spin is not installed; run lab/setup check" >&2
		return 1
	fi
	cd "$BATS_TEST_TMPDIR" || return
	cp "$BATS_TEST_DIRNAME/../models/$1.pml" .
	spin "${@:2}" -a "$1.pml"
	cc -w -DSAFETY -o pan pan.c
	run ./pan -w22
	echo "$output"
}

# The search found no error, and was not cut short.
assert_verified() {
	[[ $output == *'errors: 0'* ]]
	[[ $output != *'too small'* && $output != *'not completed'* ]]
}
