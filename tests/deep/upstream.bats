#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Linux's own selftests, stock beside patched, test case by test case
# bats file_tags=separate,stock,no:riscv64,no:ppc64le

load ../lab/lab

UPSTREAM=$TOP/tests/upstream
RESULTS=$LAB_LOGS/upstream

setup_file() {
	mkdir -p "$RESULTS"
}

# Each test is run separately, so the table has the latest row of each.
teardown_file() {
	{
		printf '%s\n' "| $LAB_ARCH: pass/fail/skip | Stock | Patched |" '|---|---|---|'
		find "$RESULTS" -maxdepth 1 -name "$LAB_ARCH-*.row" -exec cat {} + | sort
	} >"$RESULTS/$LAB_ARCH.md"
}

tally() {
	awk '{ n[$1]++ } END { printf "%d/%d/%d", n["pass"], n["fail"], n["skip"] }' "$1"
}

# compare SUITE/PROGRAM [intel]: no case fails on the patched kernel, and each that
# passes on stock passes there too. Sets $patched to the file of its results.
compare() {
	local prefix=$RESULTS/$LAB_ARCH-${1##*/}${2:+-$2}
	local stock=$prefix.stock lost

	patched=$prefix.patched
	rm -f "$prefix.row"
	"$UPSTREAM/run" "$LAB_ARCH" stock "$@" >"$stock"
	"$UPSTREAM/run" "$LAB_ARCH" "${LAB_PATCHED:-patched}" "$@" >"$patched"
	echo "| $1${2:+ on $2} | $(tally "$stock") | $(tally "$patched") |" >"$prefix.row"
	sed 's/^/# /' "$prefix.row" >&3

	lost=$(grep ^pass "$stock" | grep -vxFf "$patched") || true
	[[ -z $lost ]] || fail 'only on stock:' "$lost"
	if grep ^fail "$patched"; then
		fail "it failed on the patched kernel"
	fi
}

# selftest SUITE/PROGRAM
selftest() {
	compare "$1"
	grep -q ^pass "$patched" || skip "it skips itself on both kernels"
}

# nested_selftest SUITE/PROGRAM [intel]: these skip themselves on a host that
# cannot nest, which must not go unnoticed.
nested_selftest() {
	compare "$@"
	if grep ^skip "$patched"; then
		fail "it ran no nested guest"
	fi
}

# skip_on_6_12 REASON
skip_on_6_12() {
	if [[ ${BASE-} == 6.12 ]]; then
		skip "$1"
	fi
}

@test "mmu_stress_test loses nothing to the series" {
	case ${BASE:-7.3}-$LAB_ARCH in
	6.12-arm64) skip "Linux 6.12 builds it for x86 alone" ;;
	6.12-*) selftest kvm/max_guest_memory_test ;; # its earlier name
	*) selftest kvm/mmu_stress_test ;;
	esac
}

@test "access_tracking_perf_test loses nothing to the series" {
	selftest kvm/access_tracking_perf_test
}

@test "demand_paging_test loses nothing to the series" {
	selftest kvm/demand_paging_test
}

@test "dirty_log_test loses nothing to the series" {
	selftest kvm/dirty_log_test
}

@test "memslot_modification_stress_test loses nothing to the series" {
	selftest kvm/memslot_modification_stress_test
}

@test "kvm_page_table_test loses nothing to the series" {
	selftest kvm/kvm_page_table_test
}

# bats test_tags=no:arm64
@test "dirty_log_perf_test passes with nested guests on AMD" {
	skip_on_6_12 "in Linux 6.12 it nests only on VMX"
	nested_selftest kvm/dirty_log_perf_test
}

# bats test_tags=no:arm64
@test "dirty_log_perf_test passes with nested guests on Intel" {
	nested_selftest kvm/dirty_log_perf_test intel
}

# bats test_tags=no:arm64
@test "nested_dirty_log_test passes on AMD" {
	skip_on_6_12 "its forerunner in Linux 6.12 is for VMX alone"
	nested_selftest kvm/x86/nested_dirty_log_test
}

# bats test_tags=no:arm64
@test "nested_dirty_log_test passes on Intel" {
	case ${BASE:-7.3} in
	6.12) nested_selftest kvm/x86_64/vmx_dirty_log_test intel ;; # its earlier name
	*) nested_selftest kvm/x86/nested_dirty_log_test intel ;;
	esac
}

# bats test_tags=no:arm64
@test "nested_tdp_fault_test passes on AMD" {
	skip_on_6_12 "Linux 6.12 does not have it"
	nested_selftest kvm/x86/nested_tdp_fault_test
}

# bats test_tags=no:arm64
@test "nested_tdp_fault_test passes on Intel" {
	skip_on_6_12 "Linux 6.12 does not have it"
	nested_selftest kvm/x86/nested_tdp_fault_test intel
}

@test "uffd-unit-tests loses nothing to the series" {
	selftest mm/uffd-unit-tests
}

@test "uffd-stress loses nothing to the series" {
	selftest mm/uffd-stress
}

@test "soft-dirty loses nothing to the series" {
	if [[ $LAB_ARCH == arm64 ]]; then
		skip "arm64 has no soft-dirty, and Linux does not build it there"
	fi
	selftest mm/soft-dirty
}

@test "cow loses nothing to the series" {
	selftest mm/cow
}

@test "mkdirty loses nothing to the series" {
	selftest mm/mkdirty
}

@test "pagemap_ioctl loses nothing to the series" {
	selftest mm/pagemap_ioctl
}

@test "the series' permission_change_test passes" {
	selftest kvm/permission_change_test
}
