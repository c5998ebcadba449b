#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Each cause in turn on one of libvirt's two guests, which have their RAM at the
# same address.
# bats file_tags=no:arm64,no:riscv64,no:ppc64le
# shellcheck disable=SC2016,SC2154

load ../lab/lab
load ../lab/operator
load host-trials

describe() {
	lab_command addresses 'bash /bin/stall-host prepare'
	lab_command locks_before 'bash /bin/stall-host locks_taken'
	step start_top
	trial nothing 'nothing web'
	lab_command locks_after 'bash /bin/stall-host locks_taken'

	trial split 'split web'
	lab_command locks_disturbed 'bash /bin/stall-host locks_taken'
	step 'unshare web'
	trial collapse 'collapse web'
	trial memslot 'memslot web'
	trial dirty_log 'dirty_log db'
	trial dump 'dump db'
	trial protect 'protect web'
	trial userfaultfd 'userfaultfd web'
	trial frozen 'frozen web'
	trial quota 'quota web'
	trial migration 'migration web'
	trial numa 'numa web'
	trial discard 'discard web'
	step 'unshare web'
	step 'unwatched db share'
	trial copy_on_write 'resume db'
	step 'unshare db'
	trial ksm 'ksm web'
	step 'unwatched web discard'
	trial first_touch 'resume web'
	trial swap_in 'swap_in web'
	trial reclaim 'reclaim web'
	trial unprotects 'reclaim_beside_unprotects web'

	# Left on, NUMA balancing would back off from the guests before its trial.
	trials_boot "$@" 1-2 --numa --swap 512M --append numa_balancing=disable --timeout 3000
}

setup_file() {
	describe debian 6.12
	describe ours patched
}

# blames BOOT TRIAL VICTIM CAUSE: waiting for a CPU is left out, since the build
# machine adds to it.
blames() {
	lab_result "$1" "$2"
	jq -c --slurp "$DEFINE"' {web: faults("web"), db: faults("db")} |
		map_values(with_entries(select(.value > 0)))' <<<"$output"
	jq -e --slurp --arg victim "$3" --arg cause "$4" "$DEFINE"'
		(faults($victim) | to_entries | max_by(.value)) as $most |
		$most.key == $cause and $most.value > 0 and
		(faults(["web", "db"] - [$victim] | .[0]) | add) < $most.value / 20 and
		all(.[].wrong // 0; . == 0)' <<<"$output"
}

names_each_cause() {
	local cause

	lab_result "$1" addresses
	[[ ${#lines[@]} == 2 && ${lines[0]} == "${lines[1]}" ]]
	for cause in split collapse memslot userfaultfd migration numa discard ksm \
		first_touch swap_in reclaim; do
		blames "$1" $cause web ${cause//_/-}
	done
	blames "$1" copy_on_write db copy-on-write
	blames "$1" dirty_log db dirty-log
	blames "$1" dump db dirty-log
	lab_result "$1" quota
	holds --slurp "$DEFINE"' (causes("web") | ."cpu-wait" > 0.9 * add and add > 4) and
		(causes("db") | add < 2)'
}

@test "on Debian's kernel, top names the VM and each cause" {
	names_each_cause debian
	blames debian protect web protect
}

@test "on our kernel, top names the VM and each cause" {
	names_each_cause ours
	# Only here are they harmless.
	blames ours unprotects web reclaim
	lab_result ours protect
	holds --slurp "$DEFINE"' faults("web").protect > 0 and faults("db").protect == 0'
}

shows_freeze_and_pause() {
	lab_result "$1" frozen
	holds --slurp "$DEFINE"' [entries("web") | select(.stall_percent > 95).cause] |
		length >= 3 and all(. == "userfaultfd")'
	lab_result "$1" swap_in
	holds --slurp "$DEFINE"' any(entries("web"); .paused) and all(entries("db"); .paused | not)'
}

@test "on Debian's kernel, a frozen guest and a paused one show while that lasts" {
	shows_freeze_and_pause debian
}

@test "on our kernel, a frozen guest and a paused one show while that lasts" {
	shows_freeze_and_pause ours
}

@test "on our kernel, watching causes no fault and takes no mmu_lock" {
	lab_result ours locks_before
	before=$output
	lab_result ours locks_after
	[[ $output == "$before" ]]
	lab_result ours locks_disturbed
	[[ $output -gt $before ]]
	lab_result ours nothing
	holds --slurp 'all(.[].vms[]?; .per_second.faults == 0)'
}
