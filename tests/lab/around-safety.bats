#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# bats file_tags=no:ppc64le
#
# Mapping a fault's neighbours is invisible to the host, and gives the guest no
# right that it lacks. Each case first proves that neighbours were mapped.
# tests/deep/modules.bats has the cases that need a distribution's kernel.

load lab
load around
load regress
load safety

AROUND='unstall-runner around --dir=/scratch'
SLOTS='unstall-runner around_slots'
# The states that tell the other MMUs' paths apart.
CORE=discarded,idle,lazily_freed,logged,forked,uffd_wp,no_access,read_only_slot
HOST=(--cpus 1 --memory 768M)

# queue_core [OPTION]...
queue_core() {
	lab_command run "$AROUND --state=$CORE $*"
	lab_command slots "$SLOTS $*"
}

setup_file() {
	local raced=all

	lab_command states "$AROUND --timing=before"
	lab_command ring "$AROUND --state=logged --with=dirty_ring"
	lab_command slots "$SLOTS"
	lab_command off "$AROUND --state=idle --switch=map_around=0"
	lab_command nothing "$AROUND --state=idle --timing=during"
	lab_boot main patched "${HOST[@]}" --swap 16M

	# The lab's riscv64 has neither uffd-wp nor NUMA.
	if [[ $LAB_ARCH == riscv64 ]]; then
		raced=discarded,merged
	fi
	lab_command during "$AROUND --state=$raced --timing=during"
	lab_command around "$AROUND --state=$raced --timing=around"
	lab_boot races patched "${HOST[@]}"

	case $LAB_ARCH in
	x86_64) describe_x86 ;;
	arm64) describe_arm64 ;;
	esac
}

describe_x86() {
	queue_cases shadowed_neighbour clean_huge_entry clean_small_entry
	queue_core --with=nested
	lab_command small "$AROUND --state=$CORE,clean_file,merged --with=nested_small"
	lab_boot nested patched "${HOST[@]}"

	shadow_boots "$AROUND --state=$CORE" "${HOST[@]}"

	queue_cases shadowed_neighbour clean_huge_entry clean_small_entry
	queue_core
	lab_command nested "$AROUND --state=$CORE --timing=before --with=nested,dirty_ring"
	lab_command small "$AROUND --state=lazily_freed,logged,uffd_wp --with=nested_small"
	intel_boot pml intel --timeout 900

	lab_command run "$AROUND --state=$CORE --timing=before"
	intel_boot noad intel-noad --timeout 900
}

describe_arm64() {
	queue_cases neighbour_tags
	queue_core --with=mte
	lab_boot mte patched --cpu mte "${HOST[@]}"

	# This processor has no hardware access flag, so KVM only upgrades.
	lab_command run "$AROUND --state=${CORE/idle,/} --fault=upgrade"
	lab_boot nvhe patched --cpu nvhe "${HOST[@]}"
}

setup() {
	need_map_around
}

# holds BOOT COMMAND [KEY=VALUE]...: those cases passed, whatever others did.
holds() {
	lab_load "$1" "$2"
	assert_checks name=neighbours_mapped "${@:3}"
	assert_checks "${@:3}"
	# shellcheck disable=SC2154 # lab_load sets it
	[[ $lab_verdict == ok ]] || fail "the verdict is '$lab_verdict'"
}

# states_hold STATE...
states_hold() {
	local state

	for state; do
		holds main states "state=$state"
	done
}

# all_hold BOOT COMMAND
all_hold() {
	holds "$1" "$2"
	lab_result "$1" "$2"
}

# core_holds BOOT
core_holds() {
	all_hold "$1" run
	all_hold "$1" slots
}

@test "no neighbour is made resident" {
	states_hold discarded swapped
}

@test "a neighbour counts as accessed only once the guest has touched it" {
	states_hold idle
}

@test "a lazily freed neighbour is reclaimed, unless the guest has written to it" {
	states_hold lazily_freed
}

@test "a clean neighbour in a file stays clean, and a write to it reaches the disk" {
	states_hold clean_file
}

# bats test_tags=no:arm64,no:riscv64
@test "exactly the neighbours that the guest writes become soft-dirty" {
	states_hold soft_clean
}

@test "exactly the neighbours that the guest writes are logged" {
	states_hold logged
	all_hold main ring
}

@test "exactly the shared neighbours that the guest writes are copied" {
	states_hold forked merged private_file zero_page
}

@test "userfaultfd hears of exactly the neighbours that the guest touches" {
	states_hold uffd_missing
	if [[ $LAB_ARCH != riscv64 ]]; then
		states_hold uffd_wp uffd_wp_async
	fi
}

# bats test_tags=no:riscv64
@test "only the guest's own access uses up a neighbour's NUMA hint" {
	states_hold numa_hint
}

@test "mprotect() holds for a neighbour" {
	states_hold read_only no_access
}

@test "a write to a neighbour in a read-only slot exits" {
	states_hold read_only_slot
}

@test "the page past either end of a slot exits, however the slot is aligned" {
	all_hold main slots
}

@test "a held fault maps no neighbour that was discarded, protected, merged or hinted meanwhile" {
	all_hold races during
}

@test "a fault maps no neighbour whose invalidation is still open" {
	all_hold races around
	# A NUMA scan opens one window over the VMA, so there the fault may wait.
	assert_samples blocked == 0 phase=race state=discarded
	assert_samples blocked == 0 phase=race state=merged
	if [[ $LAB_ARCH != riscv64 ]]; then
		assert_samples blocked == 0 phase=race state=uffd_wp
	fi
}

@test "with map_around off, a case fails for want of neighbours" {
	lab_result main off 1
	[[ $(record_values check result name=neighbours_mapped | sort -u) == fail ]]
	assert_samples mapped_around == 0
}

@test "a choice that leaves no case is refused" {
	lab_result main nothing 2
}

# bats test_tags=no:arm64,no:riscv64
@test "a page table that KVM shadows stays write-protected as a neighbour" {
	passes nested shadowed_neighbour
}

# bats test_tags=no:arm64,no:riscv64
@test "a write to a neighbour dirties the hypervisor's huge entry for it" {
	passes nested clean_huge_entry
}

# bats test_tags=no:arm64,no:riscv64
@test "a write to a neighbour dirties the hypervisor's small entry for it" {
	passes nested clean_small_entry
}

# bats test_tags=no:arm64,no:riscv64
@test "neighbours are safe for a nested guest" {
	core_holds nested
}

# bats test_tags=no:arm64,no:riscv64
@test "upgrading neighbours is safe for a nested guest on small pages" {
	all_hold nested small
}

# bats test_tags=no:arm64,no:riscv64
@test "neighbours are safe with shadow paging" {
	assert_shadow no-npt
	all_hold no-npt run
}

# bats test_tags=no:arm64,no:riscv64
@test "neighbours are safe without the TDP MMU" {
	assert_shadow no-tdp-mmu
	all_hold no-tdp-mmu run
}

# bats test_tags=no:arm64,no:riscv64
@test "neighbours are safe on EPT with PML, also for a nested guest" {
	assert_intel pml Y
	core_holds pml
	all_hold pml nested
	all_hold pml small
	passes pml shadowed_neighbour
	passes pml clean_huge_entry
	passes pml clean_small_entry
}

# bats test_tags=no:arm64,no:riscv64
@test "neighbours are safe on EPT without accessed and dirty bits" {
	assert_intel noad N
	all_hold noad run
}

# bats test_tags=no:x86_64,no:riscv64
@test "a neighbour is mapped only if its MTE tags are initialised" {
	passes mte neighbour_tags
}

# bats test_tags=no:x86_64,no:riscv64
@test "neighbours are safe with FWB and memory tags" {
	core_holds mte
}

# bats test_tags=no:x86_64,no:riscv64
@test "upgrading neighbours is safe under nVHE" {
	all_hold nvhe run
}
