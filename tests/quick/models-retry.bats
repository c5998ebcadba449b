#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
#
# Every interleaving of tests/models/retry.pml, as it is and with the mistake of
# each retry mutant.

load ../models/spin

STALE='assertion violated +!\(\((outdated|mapped)&'

@test "a fault never maps a page that was invalidated" {
	spin_verify retry
	assert_verified
}

@test "a fault can outlive an invalidation of other pages" {
	spin_verify retry -DWITNESS
	[[ $output == *'assertion violated (seq==sample)'* ]]
}

@test "each retry mutant leaves a stale mapping in the model" {
	local patch name nr=0

	for patch in "$BATS_TEST_DIRNAME"/../mutants/retry-*.patch; do
		name=$(basename "$patch" .patch | tr a-z- A-Z_)
		echo "with $name:"
		spin_verify retry "-D$name"
		[[ $output =~ $STALE ]]
		nr=$((nr + 1))
	done
	((nr == $(grep -c '^#ifn\?def RETRY_' "$BATS_TEST_DIRNAME/../models/retry.pml")))
}
