#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
#
# Every interleaving of tests/models/retry.pml and of its twin for Linux 6.12, as
# they are and with the mistake of each retry and window mutant.

load ../models/spin

STALE='assertion violated +!\(\((outdated|mapped)&'

# goes_stale MODEL MISTAKE [-DREADER]
goes_stale() {
	echo "with $2:"
	spin_verify "$1" "-D$2" "${@:3}"
	[[ $output =~ $STALE ]]
}

# each_mutant_goes_stale MODEL KIND: and the model has no other mistake of that kind.
each_mutant_goes_stale() {
	local patch name names=()

	for patch in "$BATS_TEST_DIRNAME/../mutants/$2"-*.patch; do
		name=$(basename "$patch" .patch | tr a-z- A-Z_)
		if [[ $name == *_CACHE_* ]]; then
			goes_stale "$1" "$name" -DCACHE
		else
			goes_stale "$1" "$name"
		fi
		names+=("$name")
	done
	diff <(printf '%s\n' "${names[@]}" | sort) \
		<(grep -oE "\b${2^^}_[A-Z_]+" "$BATS_TEST_DIRNAME/../models/$1.pml" | sort -u)
}

@test "a fault never maps a page that was invalidated" {
	spin_verify retry
	assert_verified
	spin_verify retry-6.12
	assert_verified
}

@test "a lookup under mmu_lock is safe if it first asks what is open" {
	spin_verify retry -DPEEK
	assert_verified
	goes_stale retry ORDER_LOOKUP_FIRST -DPEEK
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
	spin_verify retry-6.12 -DWITNESS
	[[ $output == *'assertion violated (seq==sample)'* ]]
}

@test "a window can close while a fault holds mmu_lock" {
	spin_verify retry -DWITNESS_CLOSES_UNDER_LOCK
	[[ $output == *'assertion violated (seq==at_lock)'* ]]
}

@test "each step of a close has to come in its turn" {
	local name

	for name in RING_LATE SLOT_EARLY COUNT_EARLY LAP_UNCHECKED; do
		goes_stale retry "ORDER_$name"
	done
}

@test "each retry mutant leaves a stale mapping in the model" {
	each_mutant_goes_stale retry retry
	each_mutant_goes_stale retry-6.12 retry
}

@test "each window mutant leaves a stale mapping in the model" {
	each_mutant_goes_stale retry window
}
