#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
#
# The core of the matrix. tests/deep/matrix.bats runs all of it.

load lab
load safety

TRACKING=protect,scan,soft_dirty,fork,rw_to_none,writeback,merge
RELEASING=release,release_unarmed,r_to_rw
CORE=$TRACKING,$RELEASING,split,replace
FEW='--backing=anon,thp,memfd --logging=on'
OFF=(keep_on_upgrade keep_on_write_protect keep_on_split precise_vma_split all)

# core_boot NAME ACTIONS: every backing, and a few with dirty logging too.
core_boot() {
	lab_command plain "$MATRIX --logging=off --action=$2"
	lab_command logged "$MATRIX $FEW --action=$2"
	lab_boot "$1" patched --cpus 1 --timeout 600
}

assert_core() {
	assert_matrix "$1" plain && assert_matrix "$1" logged
}

setup_file() {
	local name

	core_boot tracking $TRACKING
	core_boot releasing $RELEASING
	core_boot splitting split,replace

	for name in "${OFF[@]}"; do
		lab_command "$name" "$MATRIX $FEW --switch=$name=0 --action=release,split"
	done
	lab_map_around N
	short_matrix single anon,thp,memfd --logging=on
	lab_boot off patched --cpus 1

	lab_command freeze "$MATRIX --backing=anon,thp --action=freeze_uffd,freeze_mprotect,freeze_fork,freeze_paravirt"
	lab_command paravirt "$MATRIX $FEW --action=kvmclock,kvmclock_scan,kvmclock_fork,steal_time"
	lab_boot racing patched

	lab_command evict "$MATRIX --backing=anon,thp,memfd_thp,file,file_private,forked --logging=off --action=evict,evict_lazy"
	lab_command clean "$MATRIX --backing=memfd --action=evict_clean"
	lab_command migrate "$MATRIX --backing=anon,thp,memfd,file,hugetlb --logging=off --action=migrate"
	lab_command logged "$MATRIX --backing=anon --logging=on --action=evict,migrate"
	lab_command unregister "$MATRIX --backing=thp,memfd_thp,hugetlb_shared --action=unregister"
	lab_boot leaving patched "${TORTURE_HOST[@]}" --cpus 1 --timeout 600

	short_matrix ring anon,thp,memfd --logging=on --with=dirty_ring
	short_matrix nested anon,thp,memfd,forked --with=nested
	short_matrix small anon,thp,forked --with=nested_small
	short_matrix mte anon --with=mte
	lab_boot features patched --cpus 1

	shadow_boots "$MATRIX --backing=anon,thp,forked --logging=on --action=$CORE" --cpus 1
}

@test "a write is reported before it lands, and again once re-armed" {
	assert_core tracking
	assert_samples reports '>' 0
}

@test "after a release, writes land in the right page" {
	assert_core releasing
}

@test "a split or replaced mapping leaves no stale entry" {
	assert_core splitting
}

@test "pages that are evicted together are out of the guest's reach first" {
	assert_matrix leaving evict
	assert_checks name=evict
	assert_matrix leaving logged
}

@test "so is a page that the guest wrote through a clean entry of the host's" {
	assert_matrix leaving clean
	assert_checks
}

# bats test_tags=no:riscv64,no:ppc64le
@test "pages that move together are out of the guest's reach before they are copied" {
	assert_matrix leaving migrate
	assert_checks
}

# bats test_tags=no:riscv64,no:ppc64le
@test "huge pages that come back after a snapshot can be protected again" {
	assert_matrix leaving unregister
	assert_checks
}

@test "the matrix holds with each switch off" {
	for name in "${OFF[@]}" single; do
		assert_matrix off "$name"
	done
}

@test "memory stays frozen while vCPUs keep writing" {
	assert_matrix racing freeze
	assert_checks name=freeze_mprotect
}

# bats test_tags=no:arm64,no:riscv64,no:ppc64le
@test "KVM's own writes to kvmclock and steal time are reported" {
	assert_matrix racing paravirt
	assert_checks
}

# bats test_tags=no:arm64,no:riscv64,no:ppc64le
@test "the matrix holds with shadow paging" {
	assert_shadow no-npt
	assert_matrix no-npt run
}

# bats test_tags=no:arm64,no:riscv64,no:ppc64le
@test "the matrix holds without the TDP MMU" {
	assert_shadow no-tdp-mmu
	assert_matrix no-tdp-mmu run
}

# bats test_tags=no:arm64,no:riscv64,no:ppc64le
@test "the matrix holds with a dirty ring" {
	assert_matrix features ring
}

# tests/lab/arm64-modes.bats has arm64's.
# bats test_tags=no:arm64,no:riscv64,no:ppc64le
@test "the matrix holds for a nested guest" {
	assert_matrix features nested
	assert_matrix features small
}

@test "a feature that the host lacks is named, and nothing runs without it" {
	lab_result features mte 1
	# shellcheck disable=SC2154
	[[ $stderr == *"KVM has no memory tagging"* && $output != *'check '* ]]
}
