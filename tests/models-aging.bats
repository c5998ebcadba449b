#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
#
# Every interleaving of tests/models/aging.pml, as it is and with each mistake.

setup() {
	command -v spin >/dev/null || skip "spin is not installed"
	cd "$BATS_TEST_TMPDIR" || return
}

# verify [-DMISTAKE]: leave the verifier's report in $output.
verify() {
	cp "$BATS_TEST_DIRNAME/models/aging.pml" .
	spin "$@" -a aging.pml
	cc -w -DSAFETY -o pan pan.c
	run ./pan -w20
	echo "$output"
}

@test "lockless aging changes only the age, loses no access and uses no freed table" {
	verify
	[[ $output == *'errors: 0'* ]]
	[[ $output != *'too small'* && $output != *'not completed'* ]]
	[[ $output =~ 'unreached in proctype ager'[[:space:]]+'(0 of' ]]
	[[ $output =~ 'unreached in proctype zapper'[[:space:]]+'(0 of' ]]
}

@test "without the grace period the ager uses a freed table" {
	verify -DNO_GRACE_PERIOD
	[[ $output =~ 'assertion violated'\ +'!(freed)' ]]
}

@test "a plain store in place of the compare-and-swap undoes another's change" {
	verify -DPLAIN_STORE
	[[ $output == *'assertion violated only_age_changed'* ]]
}

@test "an atomic AND in place of the compare-and-swap damages what is not a leaf" {
	verify -DBLIND_CLEAR
	[[ $output == *'assertion violated only_age_changed'* ]]
}

@test "a separate test and clear lose an access" {
	verify -DSEPARATE_TEST
	[[ $output == *'assertion violated no_access_lost'* ]]
}
