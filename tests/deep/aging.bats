#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
#
# Aging against the stock kernel, on the instruction clock; then its races under
# KASAN and lockdep, and its other paths.

load ../lab/lab

setup_file() {
	local variant size=16M vm_size=2M

	# 64K pages.
	if [[ $LAB_ARCH == ppc64le ]]; then
		size=128M vm_size=8M
	fi

	for variant in stock patched; do
		lab_command pass 'unstall-runner aging --size=16M --repeats=1'
		[[ $variant == stock ]] ||
			lab_command pass-large 'unstall-runner aging --size=160M --repeats=1'
		lab_command reclaim "unstall-runner reclaim --size=$size --repeats=3"
		lab_command fleet "unstall-runner fleet --vms=16 --size=$vm_size --repeats=3"
		lab_boot "$variant" "$variant" --icount --swap 256M \
			--append kvm.check_stage2=0 --timeout 1800
	done

	# Enough repeats that the watchdog's chore often finds the limit in force.
	lab_command reclaim \
		'unstall-runner reclaim --size=2M --hot=scattered --repeats=300 --switch=all=0'
	lab_boot unbatched patched --cpus 1 --swap 16M --append kvm.check_stage2=0 --timeout 900

	lab_command races 'unstall-runner aging_races --rounds=40'
	lab_command races-locked \
		'unstall-runner aging_races --rounds=5 --switch=lockless_aging=0'
	lab_boot debug-races debug --timeout 1800

	lab_command masks 'unstall-runner aging_masks --probe=batch --seed=2'
	lab_command reclaim 'unstall-runner reclaim --size=8M --repeats=1 --hot=scattered'
	lab_boot debug debug --cpus 1 --swap 32M --timeout 1800

	lab_prepare 'write /sys/kernel/mm/lru_gen/enabled n'
	lab_command reclaim "unstall-runner reclaim --size=$size --repeats=1 --hot=half"
	lab_boot classic patched --swap 256M

	lab_command masks 'unstall-runner aging_masks --probe=batch'
	lab_command pass 'unstall-runner aging --size=8M --repeats=1'
	lab_boot fallback patched --cpus 1 \
		--patch "$TOP/tests/fixtures/${BASE:-7.3}/kvm-without-age-range.patch"

	for variant in kvm.tdp_mmu kvm_amd.npt; do
		lab_command masks 'unstall-runner aging_masks'
		lab_command races 'unstall-runner aging_races --rounds=10'
		lab_command pass 'unstall-runner aging --size=8M --repeats=1'
		lab_boot "$variant" patched --append "$variant=0" --timeout 900
	done
}

# measure BOOT COMMAND sample_median|sample_sum METRIC [KEY=VALUE]...
measure() {
	lab_result "$1" "$2" >&2 && "${@:3}"
}

# assert_ratio A B OPERATOR NUMBER
assert_ratio() {
	assert_number "$1" '>' 0 && assert_number "$2" '>' 0 &&
		assert_number "$(awk "BEGIN { print $1 / $2 }")" "$3" "$4" "$1 / $2"
}

# against_stock OPERATOR RATIO COMMAND FUNCTION METRIC [KEY=VALUE]...
against_stock() {
	# Here, since a skip cannot come from a subshell.
	lab_run stock
	lab_run patched
	assert_ratio "$(measure patched "${@:3}")" "$(measure stock "${@:3}")" "$1" "$2"
}

# bats test_tags=stock,no:ppc64le
@test "stock makes a call per page, and takes over twice the instructions of no VM" {
	need_mglru_walk
	lab_result stock pass
	assert_samples calls_per_page '>=' 1 phase=counted
	assert_samples ns_over_no_vm '>' 2 phase=vm
}

# bats test_tags=stock,no:ppc64le
@test "stock takes mmu_lock for each call" {
	need_mglru_walk
	if linux_ages_locklessly; then
		skip "this Linux has no locked path"
	fi
	lab_result stock pass
	assert_samples locks_per_call '>' 0.95 phase=counted
}

# bats test_tags=stock,no:ppc64le
@test "a process with no VM pays at most 2% more for a pass" {
	need_mglru_walk
	against_stock '<=' 1.02 pass sample_median ns_per_page phase=no_vm
}

# bats test_tags=no:ppc64le
@test "the cost per page is within 10% at ten times the memory" {
	local small large

	need_mglru_walk
	lab_run patched
	small=$(measure patched pass sample_median ns_per_page phase=vm)
	large=$(measure patched pass-large sample_median ns_per_page phase=vm)
	assert_ratio "$large" "$small" '<=' 1.1
	assert_ratio "$large" "$small" '>=' 0.9
}

# bats test_tags=stock
@test "reclaim makes at least 4 times fewer notifier calls per page than stock" {
	local hot

	for hot in half scattered; do
		against_stock '<=' 0.25 reclaim sample_median \
			calls_per_evicted_page phase=counted hot=$hot
	done
}

# Charging and reclaim go in batches of 64 pages, by which the runs of any one
# kernel differ too. aging_promote is the exact test of the choice.
# bats test_tags=stock
@test "reclaim evicts no more hot pages than stock and as many cold, to a batch" {
	local hot cold

	lab_result stock reclaim
	hot=$(sample_median hot_evicted) cold=$(sample_median cold_evicted)
	lab_result patched reclaim
	assert_number "$(sample_median hot_evicted)" '<=' $((${hot%.*} + 64))
	assert_number "$(sample_median cold_evicted)" '>=' $((${cold%.*} - 64))
}

# bats test_tags=stock
@test "a fleet gets no less done per instruction than on stock" {
	against_stock '>=' 1 fleet sample_median accesses_per_s
}

# bats test_tags=no:arm64,no:riscv64,no:ppc64le
@test "reclaim counts the flush of every page, whichever thread evicts it" {
	lab_result unbatched reclaim
	assert_samples tlb_flushes_per_evicted_page '>=' 1 phase=counted
}

@test "aging uses no freed table and breaks no locking rule in any race" {
	lab_result debug-races races
	assert_checks
	lab_result debug-races races-locked
	assert_checks
}

@test "masks and reclaim are clean under KASAN and lockdep" {
	lab_result debug masks
	assert_checks name=aliased_slots
	lab_result debug reclaim
	assert_checks
}

@test "aging a huge entry is clean under KASAN and lockdep" {
	need_huge_entries
	lab_result debug masks
	assert_checks name=huge_entry
}

@test "the classic LRU ages without mmu_lock too" {
	lab_result classic reclaim
	assert_checks
	assert_samples locks == 0 phase=counted
	assert_samples calls_per_evicted_page '>=' 1 phase=counted
}

# bats test_tags=no:arm64,no:riscv64,no:ppc64le
@test "x86's shadow MMU is exact and batched, with and without nested paging" {
	local boot

	for boot in kvm.tdp_mmu kvm_amd.npt; do
		lab_result $boot masks
		assert_checks
		lab_result $boot races
		assert_checks
		lab_result $boot pass
		assert_samples calls_per_page '<=' 0.04 phase=counted
		if linux_ages_locklessly; then
			assert_samples locks == 0 phase=counted
		else
			assert_samples locks_per_call '<=' 1 phase=counted
		fi
	done
}

# The plain callback clears a huge entry whole, so that one check fails.
# bats test_tags=no:arm64,no:riscv64,no:ppc64le
@test "a subscriber without the batched operation is asked page by page" {
	lab_result fallback masks 1
	assert_number "$(grep -c ' result=fail' <<<"$output")" == 1
	[[ $output == *'name=huge_entry result=fail'* ]]
	assert_checks name=aliased_slots
	lab_result fallback pass
	assert_samples calls_per_page '>=' 1 phase=counted
}
