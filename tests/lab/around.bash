# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034,SC2154
#
# What map-around promises in faults per page, on any host. Load it after lab.bash.
# Each function that takes a BOOT also shows the gain gone with the switch off.

ONCE='--size=8M --repeats=1'
RESTORE='unstall-runner restore --repeats=1'
RELEASE="unstall-runner snapshot $ONCE --parts=release"

# One fault for each 64 pages.
FEW=0.016

need_map_around() {
	grep -qx map_around <<<"$(effective_switches)" ||
		skip "the series for Linux ${BASE:-7.3} has no map-around on $LAB_ARCH"
}

# on_and_off NAME 'COMMAND LINE': queue it as NAME, and as NAME-off.
on_and_off() {
	lab_command "$1" "$2"
	lab_command "$1-off" "$2 --switch=map_around=0"
}

# around_commands [WAYS]: queue all that the functions below look at. WAYS are those
# of the scenario relocate, where migration needs two nodes.
around_commands() {
	# With two nodes the host would scan, and each hint takes a fault of its own.
	if [[ ${1-} == all ]]; then
		lab_prepare 'write /proc/sys/kernel/numa_balancing 0'
	fi
	on_and_off resident "$RESTORE --size=8M --source=anon --order=all --access=read,write"
	on_and_off cached "$RESTORE --size=4M --source=file,memfd"
	on_and_off served "$RESTORE --size=4M --source=copy,continue --chunk=256K"
	on_and_off released "$RELEASE --backing=anon,thp,memfd --access=both"
	on_and_off upgraded "unstall-runner mprotect $ONCE --backing=anon,thp,memfd"
	on_and_off relocated "unstall-runner relocate $ONCE --by=${1:-merging}"
}

# assert_gain BOOT COMMAND LIMIT [KEY=VALUE]...: from one fault for each page.
assert_gain() {
	lab_result "$1" "$2" || return
	assert_checks || return
	assert_samples faults_per_page '<=' "$3" "${@:4}" || return
	lab_result "$1" "$2-off" || return
	assert_checks || return
	assert_samples faults_per_page '>=' 1 "${@:4}"
}

resident_in_order() {
	assert_gain "$1" resident $FEW phase=counted order=forward
	assert_gain "$1" resident $FEW phase=counted order=backward
}

resident_at_random() {
	assert_gain "$1" resident 0.1 phase=counted order=random
}

# The host's own fault brings in 16 pages at a time.
from_page_cache() {
	assert_gain "$1" cached 0.07 phase=counted
}

behind_server() {
	local command

	assert_gain "$1" served 0.04 phase=counted
	for command in served served-off; do
		lab_result "$1" $command
		assert_samples misses == 16 phase=counted
	done
}

# Copying a page that is mapped invalidates the very fault that asked for it.
copied_on_write() {
	lab_result "$1" cached
	assert_checks
	assert_samples faults_per_page '<=' 1.02 phase=write_after_counted source=file
	lab_result "$1" cached-off
	assert_samples faults_per_page '>=' 2 phase=write_after_counted source=file
}

after_release() {
	assert_gain "$1" released $FEW phase=after_release
}

# mprotect() leaves a huge page whole, so that has nothing to gain.
after_upgrade() {
	assert_gain "$1" upgraded $FEW phase=both_after_r_to_rw backing=anon
	assert_gain "$1" upgraded $FEW phase=both_after_r_to_rw backing=memfd
	lab_result "$1" upgraded
	assert_faults '<=' $FEW both_after_r_to_rw thp
}

after_relocation() {
	assert_gain "$1" relocated $FEW phase=read_after
}

# all_gains BOOT
all_gains() {
	resident_in_order "$1"
	resident_at_random "$1"
	from_page_cache "$1"
	behind_server "$1"
	copied_on_write "$1"
	after_release "$1"
	after_upgrade "$1"
	after_relocation "$1"
}
