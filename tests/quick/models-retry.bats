#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
#
# Every interleaving of tests/models/retry.pml, as it is and with the mistake of
# each retry and window mutant.

load ../models/spin

STALE='assertion violated +!\(\((outdated|mapped)&'

# goes_stale MISTAKE [-DREADER]
goes_stale() {
	echo "with $1:"
	spin_verify retry "-D$1" "${@:2}"
	[[ $output =~ $STALE ]]
}

# each_mutant_goes_stale KIND: and the model has no other mistake of that kind.
each_mutant_goes_stale() {
	local patch name names=()

	for patch in "$BATS_TEST_DIRNAME/../mutants/$1"-*.patch; do
		name=$(basename "$patch" .patch | tr a-z- A-Z_)
		if [[ $name == *_CACHE_* ]]; then
			goes_stale "$name" -DCACHE
		else
			goes_stale "$name"
		fi
		names+=("$name")
	done
	diff <(printf '%s\n' "${names[@]}" | sort) \
		<(grep -oE "\b${1^^}_[A-Z_]+" "$BATS_TEST_DIRNAME/../models/retry.pml" | sort -u)
}

@test "a fault never maps a page that was invalidated" {
	spin_verify retry
	assert_verified
}

@test "a lookup under mmu_lock is safe if it first asks what is open" {
	spin_verify retry -DPEEK
	assert_verified
	goes_stale ORDER_LOOKUP_FIRST -DPEEK
}

@test "a pfn cache never keeps a page that was invalidated" {
	spin_verify retry -DCACHE
	assert_verified
}

@test "a fault or a refresh can outlive an invalidation of other pages" {
	spin_verify retry -DWITNESS_OUTLIVES
	[[ $output == *'assertion violated (seq==sample)'* ]]
	spin_verify retry -DWITNESS_OUTLIVES -DCACHE
	[[ $output =~ 'assertion violated '\ *'!(nr_active)' ]]
}

@test "a window can close while a fault holds mmu_lock" {
	spin_verify retry -DWITNESS_CLOSES_UNDER_LOCK
	[[ $output == *'assertion violated (seq==at_lock)'* ]]
}

@test "each step of a close has to come in its turn" {
	local name

	for name in RING_LATE SLOT_EARLY COUNT_EARLY LAP_UNCHECKED; do
		goes_stale "ORDER_$name"
	done
}

@test "each retry mutant leaves a stale mapping in the model" {
	each_mutant_goes_stale retry
}

@test "each window mutant leaves a stale mapping in the model" {
	each_mutant_goes_stale window
}
