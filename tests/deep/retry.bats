#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
#
# Retries under several threads and vCPUs, and what they cost when nothing runs.

load ../lab/lab

HOLD='unstall-runner hold'
BALLOON='unstall-runner balloon --size=8M --repeats=2 --vcpus=2'
CONTEND='unstall-runner contend --size=32M --repeats=3 --vcpus=2'
FAULT='unstall-runner fault --size=8M --repeats=3'
CROWD='unstall-runner balloon --size=16M --repeats=3 --page=moving'

setup_file() {
	local kernel threads

	lab_command balloon "$BALLOON --threads=3 --discard=all --place=all --page=all"
	lab_command contend "$CONTEND --backing=anon,thp,memfd"
	lab_command hold-off "$HOLD --switch=all=0"
	lab_command hold-late "$HOLD --switch=early_retry=0"
	lab_map_around N
	for threads in 4 16; do
		lab_command "crowd-$threads" "$CROWD --threads=$threads"
		lab_command "crowd-$threads-off" "$CROWD --threads=$threads --switch=precise_retry=0"
	done
	lab_boot ours patched --timeout 1200

	for kernel in stock patched; do
		if [[ $kernel == patched ]]; then
			lab_map_around N
		fi
		lab_command fault "$FAULT"
		lab_boot "icount-$kernel" "$kernel" --icount \
			--append 'kvm.check_stage2=0 norandmaps'
	done

	lab_command hold "$HOLD"
	lab_boot no-tdp-mmu patched --append kvm.tdp_mmu=0
	lab_command hold "$HOLD"
	lab_boot shadow patched --append kvm_amd.npt=0
}

@test "several balloons repeat no fault, except when the log has run out" {
	lab_result ours balloon
	assert_checks
	assert_number "$(sample_sum discards phase=discarding)" '>' 0
	assert_number "$(sample_sum retries)" == "$(sample_sum fallbacks)"
}

@test "many balloons cost under 2% more faults, and more with precise_retry off" {
	local threads retries

	for threads in 4 16; do
		lab_result ours "crowd-$threads"
		assert_checks
		assert_number "$(sample_median faults_per_page phase=discarding)" '<=' 1.02
		retries=$(sample_sum retries)
		assert_number "$retries" == "$(sample_sum fallbacks)"
		lab_result ours "crowd-$threads-off"
		assert_number "$(sample_sum retries)" '>' "$retries"
		assert_samples fallbacks == 0
	done
}

@test "with lockless_close off no window closes while a fault holds mmu_lock" {
	lab_result ours hold-off
	assert_samples closed_in_check == 0 race=closed_in_check
}

@test "two vCPUs inside a large invalidation leave no stale mapping" {
	lab_result ours contend
	assert_checks
}

@test "every race is safe with the switches off" {
	lab_result ours hold-off
	assert_checks
	lab_result ours hold-late
	assert_checks
}

# bats test_tags=stock
@test "an undisturbed fault takes at most 2% more instructions" {
	local phase stock

	for phase in write_fresh write_resident read_resident; do
		lab_result icount-stock fault
		stock=$(sample_median fault_ns "phase=$phase")
		lab_result icount-patched fault
		assert_samples faults_per_page '<=' 1.01 "phase=${phase}_counted"
		assert_number "$(sample_median fault_ns "phase=$phase")" '<=' \
			"$(awk "BEGIN { print 1.02 * $stock }")" "$phase"
	done
}

# bats test_tags=no:arm64,no:riscv64,no:ppc64le
@test "every race is safe in the other x86 MMUs" {
	local boot

	for boot in no-tdp-mmu shadow; do
		lab_result "$boot" hold
		assert_checks
		assert_samples retries == 0 race=far_page
		assert_samples retries '>=' 1 race=same_page
	done
}
