#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
#
# Every interleaving of tests/models/aging.pml, as it is and with each mistake.

load ../models/spin

@test "lockless aging changes only the age, loses no access and uses no freed table" {
	spin_verify aging
	assert_verified
	[[ $output =~ 'unreached in proctype ager'[[:space:]]+'(0 of' ]]
	[[ $output =~ 'unreached in proctype zapper'[[:space:]]+'(0 of' ]]
}

@test "without the grace period the ager uses a freed table" {
	spin_verify aging -DNO_GRACE_PERIOD
	[[ $output =~ 'assertion violated'\ +'!(freed)' ]]
}

@test "a plain store in place of the compare-and-swap undoes another's change" {
	spin_verify aging -DPLAIN_STORE
	[[ $output == *'assertion violated only_age_changed'* ]]
}

@test "an atomic AND in place of the compare-and-swap damages what is not a leaf" {
	spin_verify aging -DBLIND_CLEAR
	[[ $output == *'assertion violated only_age_changed'* ]]
}

@test "a separate test and clear lose an access" {
	spin_verify aging -DSEPARATE_TEST
	[[ $output == *'assertion violated no_access_lost'* ]]
}
