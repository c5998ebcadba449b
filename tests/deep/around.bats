#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# bats file_tags=no:riscv64,no:ppc64le
#
# Map-around on the other MMUs and processors, and its cost beside a stock kernel.
# The instruction clock makes a nanosecond one instruction.

load ../lab/lab
load ../lab/safety
load ../lab/around

CLOCK=(--icount --append 'kvm.check_stage2=0 norandmaps')
TIMED='unstall-runner restore --repeats=3'

cost_boots() {
	local kernel

	for kernel in stock patched; do
		lab_command resident "$TIMED --size=16M --source=anon --access=read,write"
		lab_command fresh 'unstall-runner fault --size=8M --repeats=3'
		lab_command served "$TIMED --size=4M --source=copy --chunk=4K"
		lab_command sparse "$TIMED --size=128M --source=anon --stride=512"
		lab_command reclaim 'unstall-runner reclaim --size=8M --hot=half,scattered --repeats=5'
		lab_boot "$1-$kernel" $kernel "${CLOCK[@]}" --swap 256M --timeout 900 "${@:2}"
	done
}

x86_boots() {
	local kernel pages

	lab_command parameter 'cat /sys/module/kvm/parameters/tdp_mmu'
	around_commands all
	lab_boot no-tdp-mmu patched --numa --append kvm.tdp_mmu=0 --timeout 900

	lab_command parameter 'cat /sys/module/kvm_amd/parameters/npt'
	around_commands all
	lab_boot no-npt patched --numa --append kvm_amd.npt=0 --timeout 900

	around_commands
	for pages in huge small; do
		lab_command "nested-$pages" "$RELEASE --access=write --nested=$pages"
	done
	intel_boot intel intel --append kvm.check_stage2=0 --timeout 3600

	on_and_off resident "$TIMED --size=8M --source=anon"
	on_and_off released "$RELEASE --access=both"
	intel_boot noad intel-noad --append kvm.check_stage2=0 --timeout 3600

	for kernel in stock patched; do
		for pages in huge small; do
			lab_command $pages "$RELEASE --backing=anon,thp,memfd --access=write,both --nested=$pages"
		done
		lab_boot "nested-$kernel" $kernel --timeout 900
	done
}

setup_file() {
	cost_boots usual
	if [[ $LAB_ARCH == x86_64 ]]; then
		x86_boots
	else
		cost_boots fwb --cpu fwb
		around_commands all
		lab_boot fwb patched --cpu fwb --numa --timeout 900
	fi
}

setup() {
	need_map_around
}

calculate() {
	awk "BEGIN { print $1 }"
}

# at_most FACTOR BOOTS COMMAND METRIC [KEY=VALUE]...: so many times stock's median.
at_most() {
	local stock

	lab_result "$2-stock" "$3"
	stock=$(sample_median "${@:4}")
	lab_result "$2-patched" "$3"
	assert_checks
	assert_number "$(sample_median "${@:4}")" '<=' "$(calculate "$1 * $stock")" \
		"${*:2}, with $stock on stock,"
}

# resident_costs BOOTS
resident_costs() {
	at_most 0.1 "$1" resident ns_per_page phase=timed access=read
	at_most 0.1 "$1" resident ns_per_page phase=timed access=write
}

# little_to_gain BOOTS
little_to_gain() {
	at_most 1.02 "$1" fresh fault_ns phase=write_fresh
	at_most 1.02 "$1" served ns_per_page phase=timed
	at_most 1.25 "$1" sparse ns_per_page phase=timed
}

# bats test_tags=stock
@test "a resident page takes 10 times fewer instructions than on stock" {
	resident_costs usual
}

# bats test_tags=stock,no:x86_64
@test "with FWB, a resident page takes 10 times fewer instructions than on stock" {
	resident_costs fwb
}

# bats test_tags=stock
@test "fresh memory, a server of single pages and a sparse guest pay next to nothing" {
	little_to_gain usual
}

# bats test_tags=stock,no:x86_64
@test "with FWB they pay next to nothing too" {
	little_to_gain fwb
}

# Reclaim goes in batches of 64 pages, by which the runs of any one kernel differ too.
# bats test_tags=stock
@test "reclaim evicts no more hot pages than stock and as many cold, to a batch" {
	local layout hot cold

	for layout in hot=half hot=scattered; do
		lab_result usual-stock reclaim
		hot=$(sample_median hot_evicted $layout) cold=$(sample_median cold_evicted $layout)
		lab_result usual-patched reclaim
		assert_number "$(sample_median hot_evicted $layout)" '<=' $((${hot%.*} + 64))
		assert_number "$(sample_median cold_evicted $layout)" '>=' $((${cold%.*} - 64))
	done
}

# bats test_tags=no:x86_64
@test "every gain holds with FWB" {
	all_gains fwb
}

# bats test_tags=no:arm64
@test "every gain holds without the TDP MMU" {
	assert_shadow no-tdp-mmu
	all_gains no-tdp-mmu
}

# bats test_tags=no:arm64
@test "every gain holds without nested paging" {
	assert_shadow no-npt
	all_gains no-npt
}

# bats test_tags=no:arm64
@test "every gain holds on EPT" {
	assert_intel intel Y
	all_gains intel
}

# Each new entry then takes a fault to become accessed, and another to become dirty,
# but those need no lookup. Bochs's clock counts instructions too.
# bats test_tags=no:arm64
@test "without accessed and dirty bits a read costs less, and a later write no more in all" {
	local read write

	assert_intel noad N
	lab_result noad resident-off
	read=$(sample_median ns_per_page phase=timed)
	write=$(sample_median ns_per_page phase=write_after)
	lab_result noad resident
	assert_checks
	assert_number "$(sample_median ns_per_page phase=timed)" '<=' "$(calculate "0.6 * $read")"
	assert_number "$(calculate "$(sample_median ns_per_page phase=timed) + \
		$(sample_median ns_per_page phase=write_after)")" '<=' "$(calculate "$read + $write")"
}

# bats test_tags=no:arm64
@test "without accessed and dirty bits, writing after a release hardly faults" {
	after_release noad
}

# bats test_tags=no:arm64
@test "a nested guest on EPT that writes after a release faults once in 8 pages at most" {
	local pages

	for pages in huge small; do
		lab_result intel "nested-$pages"
		assert_checks
		assert_samples faults_per_page '<=' 0.125 phase=after_release
	done
}

# bats test_tags=stock,no:arm64
@test "a nested guest that writes after a release faults no more than on stock" {
	local pages backing access

	for pages in huge small; do
		for backing in anon thp memfd; do
			for access in write both; do
				at_most 1 nested $pages faults phase=after_release \
					backing=$backing access=$access
			done
		done
	done
}
