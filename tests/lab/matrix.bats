#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
#
# The core of the matrix. tests/deep/matrix.bats runs all of it.

load lab
load safety

TRACKING=protect,scan,soft_dirty,fork,rw_to_r,rw_to_none
RELEASING=release,release_unarmed,r_to_rw,rw_to_rwx
CORE=$TRACKING,$RELEASING,split,replace
FEW='--backing=anon,thp,memfd --logging=on'
OFF=(keep_on_upgrade keep_on_write_protect keep_on_split precise_vma_split all)

setup_file() {
	local name

	lab_command run "$MATRIX --action=$TRACKING"
	lab_boot tracking patched --cpus 1
	lab_command run "$MATRIX --action=$RELEASING"
	lab_boot releasing patched --cpus 1
	lab_command run "$MATRIX --action=split,replace"
	lab_boot splitting patched --cpus 1

	for name in "${OFF[@]}"; do
		lab_command "$name" "$MATRIX $FEW --switch=$name=0 --action=protect,release,rw_to_r,r_to_rw,split"
	done
	lab_boot off patched --cpus 1

	lab_command freeze "$MATRIX --backing=anon,thp,memfd --action=freeze_uffd,freeze_mprotect,freeze_fork,freeze_paravirt"
	lab_command paravirt "$MATRIX $FEW --action=kvmclock,kvmclock_scan,kvmclock_fork,steal_time"
	lab_boot racing patched

	shadow_boots "$MATRIX --backing=anon,thp,memfd,forked --logging=on --action=$CORE" --cpus 1
}

@test "a write is reported before it lands, and again once re-armed" {
	assert_matrix tracking run
	assert_samples reports '>' 0
}

@test "after a release, writes land in the right page" {
	assert_matrix releasing run
}

@test "a split or replaced mapping leaves no stale entry" {
	assert_matrix splitting run
}

@test "the matrix holds with each switch off" {
	for name in "${OFF[@]}"; do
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
