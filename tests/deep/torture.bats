#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
#
#	TORTURE_SECONDS  the length of the long run, by default 1800
#	TORTURE_SEED     by default a new one, which a failure prints

load ../lab/lab
load ../lab/safety

setup_file() {
	local seconds=${TORTURE_SECONDS:-1800} name
	local run="$TORTURE --seed=${TORTURE_SEED:-$SRANDOM}"
	local host=("${TORTURE_HOST[@]}" --timeout $((2 * seconds + 900)))

	lab_command run "$run --seconds=$seconds"
	lab_boot long debug "${host[@]}"

	lab_command ring "$run --seconds=$((seconds / 10 + 1)) --with=dirty_ring"
	lab_command nested "$run --seconds=$((seconds / 10 + 1)) --with=nested"
	lab_command batches "$run --seconds=$((seconds / 10 + 1)) --action=$BATCHES"
	lab_boot features patched "${host[@]}"

	# The checker's locking could hide a race.
	lab_command parameter 'cat /sys/module/kvm/parameters/check_stage2'
	lab_command run "$run --seconds=$((seconds / 10 + 1)) --except=sweep"
	lab_boot unchecked patched "${host[@]}" --append kvm.check_stage2=0

	# The long run flips the switches; here each stays as it is set.
	run+=" --except=switch --seconds=$((seconds / 60 + 1))"
	lab_command on "$run"
	for name in "${SWITCHES[@]}"; do
		lab_command "$name" "$run --switch=$name=0"
	done
	lab_boot fixed patched "${host[@]}"

	# On one CPU, writeback preempts a fault just as it drops mmu_lock.
	lab_command run "$TORTURE --action=writeback --seconds=15"
	lab_boot writeback patched --cpus 1

	shadow_boots "$run --seconds=$((seconds / 10 + 1))" "${host[@]}"
}

@test "a long torture of the debug kernel leaves no wrong byte and no report" {
	assert_torture long run
	grep '^sample ' <<<"$output" | sed 's/^/# /' >&3
	assert_samples pswpout '>' 0 phase=effects
	assert_samples cow_ksm '>' 0 phase=effects
	# The lab's ppc64le has neither uffd-wp nor a dirty log to report a write.
	if [[ $LAB_ARCH != ppc64le ]]; then
		assert_samples writes_reported '>' 0 phase=verified
	fi
	assert_samples thp_collapse_alloc '>' 0 phase=effects
	assert_samples thp_split_pmd '>' 0 phase=effects
}

@test "the torture passes with all switches on, and with each one off" {
	for name in on "${SWITCHES[@]}"; do
		assert_torture fixed "$name"
	done
}

@test "the torture passes with the checker off" {
	lab_result unchecked parameter
	[[ $output == N ]]
	assert_torture unchecked run
}

# bats test_tags=no:arm64,no:riscv64,no:ppc64le
@test "the torture passes with a dirty ring" {
	assert_torture features ring
	assert_samples writes_reported '>' 0 phase=verified
}

# bats test_tags=no:arm64,no:riscv64,no:ppc64le
@test "the torture passes for a nested guest" {
	assert_torture features nested
}

@test "pages leave in batches while slots, logs and rights change" {
	assert_torture features batches
	assert_samples pswpout '>' 0 phase=effects
}

@test "a write that races with writeback reaches the disk" {
	assert_torture writeback run
}

# bats test_tags=no:arm64,no:riscv64,no:ppc64le
@test "the torture passes with shadow paging" {
	assert_shadow no-npt
	assert_torture no-npt run
}

# bats test_tags=no:arm64,no:riscv64,no:ppc64le
@test "the torture passes without the TDP MMU" {
	assert_shadow no-tdp-mmu
	assert_torture no-tdp-mmu run
}
