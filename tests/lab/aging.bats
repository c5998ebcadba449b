#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
#
# shellcheck disable=SC2154 # lab.bash sets $stderr and $lab_verdict
#
# Batched, lockless aging: its gains, each against its switch, and its answers.
# powerpc has no MGLRU page table walk, so there only reclaim shows the gains.

load lab

setup_file() {
	local pass='unstall-runner aging --size=16M --repeats=1'
	local reclaim='unstall-runner reclaim --size=8M --repeats=1 --hot=scattered'
	local folio=64K vm=2M

	# Its pages are 64K.
	if [[ $LAB_ARCH == ppc64le ]]; then
		reclaim=${reclaim/8M/64M} folio=256K vm=8M
	fi

	lab_command pass "$pass"
	lab_command pass-unbatched "$pass --switch=batched_aging=0"
	lab_command pass-locked "$pass --switch=lockless_aging=0"
	lab_command reclaim "$reclaim"
	lab_command reclaim-off "$reclaim --switch=batched_aging=0,lockless_aging=0"
	lab_boot counts patched --icount --swap 128M --append kvm.check_stage2=0

	lab_command masks 'unstall-runner aging_masks --probe=batch'
	lab_command masks-locked \
		'unstall-runner aging_masks --probe=batch --switch=lockless_aging=0'
	lab_command masks-idle 'unstall-runner aging_masks --probe=idle'
	lab_boot masks patched --cpus 1

	lab_command promote 'unstall-runner aging_promote --size=2M'
	lab_command promote-folios "unstall-runner aging_promote --folio=$folio"
	lab_command around 'unstall-runner aging_promote --by=look_around'
	lab_command around-folios \
		"unstall-runner aging_promote --by=look_around --folio=$folio"
	lab_command fleet "unstall-runner fleet --vms=3 --size=$vm --laps=1 --repeats=1"
	lab_command no-swap 'unstall-runner reclaim --size=256M'
	lab_command cgroups 'cat /sys/fs/cgroup/cgroup.stat'
	lab_boot swap patched --cpus 1 --swap 32M

	# On a busy machine, the emulated CPUs can take turns for hundreds of rounds.
	lab_command access 'unstall-runner aging_races --race=access --rounds=2000'
	lab_command races \
		'unstall-runner aging_races --race=unmap,collapse,dirty_log,slot,teardown --rounds=4'
	# Each round waits for a pass of MGLRU, which leaves no young entry to race for.
	lab_prepare 'write /sys/kernel/mm/lru_gen/enabled n'
	lab_command young 'unstall-runner aging_races --race=unmap --rounds=150'
	lab_boot races patched
}

# Instructions, which a debug kernel spends mostly on its checks.
need_plain_kernel() {
	if [[ ${LAB_PATCHED-} == debug ]]; then
		skip "the debug kernel is not built for speed"
	fi
}

# masks_are_exact LAYOUT...
masks_are_exact() {
	local command layout

	for command in masks masks-locked; do
		lab_load masks "$command"
		[[ $lab_verdict == ok ]]
		for layout; do
			assert_checks name="$layout"
		done
	done
}

# bats test_tags=no:ppc64le
@test "an MGLRU pass makes at most 0.04 notifier calls per page" {
	need_mglru_walk
	lab_result counts pass
	assert_checks name=every_page_found_young
	assert_samples calls_per_page '<=' 0.04 phase=counted
	assert_samples calls_per_page '>' 0 phase=counted
	lab_result counts pass-unbatched
	assert_samples calls_per_page '>=' 1 phase=counted
}

# bats test_tags=no:ppc64le
@test "a pass over guest RAM takes at most 1.5 times the instructions of one with no VM" {
	need_mglru_walk
	need_plain_kernel
	lab_result counts pass
	assert_samples ns_over_no_vm '<=' 1.5 phase=vm
	lab_result counts pass-unbatched
	assert_samples ns_over_no_vm '>' 1.5 phase=vm
}

# bats test_tags=no:ppc64le
@test "an MGLRU pass never takes mmu_lock" {
	need_mglru_walk
	lab_result counts pass
	assert_samples locks == 0 phase=counted
}

# bats test_tags=no:ppc64le
@test "with lockless aging off, a pass takes mmu_lock at most once per batch" {
	need_mglru_walk
	if linux_ages_locklessly; then
		skip "this Linux has no locked path"
	fi
	lab_result counts pass-locked
	assert_samples locks_per_call '>' 0.5 phase=counted
	assert_samples locks_per_call '<=' 1 phase=counted
	assert_samples calls_per_page '<=' 0.04 phase=counted
}

@test "reclaim ages without mmu_lock" {
	lab_result counts reclaim
	assert_samples locks == 0 phase=counted
	assert_samples calls_per_evicted_page '>' 0 phase=counted

	if linux_ages_locklessly; then
		return 0
	fi
	lab_result counts reclaim-off
	assert_samples locks '>' 0 phase=counted
}

@test "reclaim makes at least 4 times fewer notifier calls per evicted page" {
	local calls

	lab_result counts reclaim
	calls=$(sample_median calls_per_evicted_page phase=counted)
	lab_result counts reclaim-off
	assert_samples calls_per_evicted_page '>=' \
		"$(awk "BEGIN { print 4 * $calls }")" phase=counted
}

# Half the pages are hot, so a blind choice would evict as many of each.
@test "reclaim evicts mostly cold pages" {
	lab_result counts reclaim
	assert_checks name=guest_data
	assert_samples cold_evicted '>=' 300
	assert_number "$((4 * $(sample_sum hot_evicted)))" '<=' "$(sample_sum cold_evicted)"
}

@test "the young mask is exact for sparse patterns" {
	masks_are_exact whole_word inside_a_slot across_tables logged_slot
	lab_result masks masks
	lab_result masks masks-locked
}

@test "the young mask is exact where a slot clips the word" {
	masks_are_exact slot_starts_mid_word slot_ends_mid_word
}

@test "the young mask covers every slot" {
	masks_are_exact slots_with_holes aliased_slots
}

@test "the young mask covers every VM of the process" {
	masks_are_exact two_vms
}

# bats test_tags=no:arm64,no:riscv64,no:ppc64le
@test "the young mask covers both address spaces" {
	masks_are_exact two_address_spaces
}

@test "a huge entry is young for every page under it" {
	need_huge_entries
	masks_are_exact huge_entry
}

@test "idle page tracking, through the plain callbacks, is exact too" {
	lab_result masks masks-idle
	assert_checks name=whole_word
	assert_checks name=aliased_slots
}

# bats test_tags=no:ppc64le
@test "an MGLRU pass keeps exactly the pages and the large folios that the guest touched" {
	need_mglru_walk
	lab_result swap promote
	assert_checks
	lab_result swap promote-folios
	assert_checks
}

@test "look-around keeps exactly the pages and the large folios that the guest touched" {
	lab_result swap around
	assert_checks
	lab_result swap around-folios
	assert_checks
}

@test "no access is lost while its page is being aged" {
	lab_result races access
	assert_checks name=no_access_lost
}

@test "aging survives unmap, collapse, dirty logging, slot deletion and teardown" {
	lab_result races races
	assert_checks
	assert_samples probe_turns '>=' 4
}

@test "aging brings back no entry that is unmapped while it is young" {
	lab_result races young
	assert_checks name=guest_data
	assert_checks
	assert_samples probe_turns '>=' 150
}

@test "a fleet under one limit swaps and keeps its data" {
	lab_result swap fleet
	assert_checks name=guest_data
	assert_samples refaults_per_access '>' 0
}

@test "too little swap is refused, and no run leaves a cgroup behind" {
	lab_result swap no-swap 1
	[[ $stderr == *'needs 256 MiB of swap'* ]]
	lab_result swap cgroups
	[[ ${lines[0]} == 'nr_descendants 0' ]]
}
