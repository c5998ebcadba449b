# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034,SC2154
#
# For the tests of the matrix and the torture. Load it after lab.bash.

MATRIX='unstall-runner matrix --dir=/scratch'
TORTURE='unstall-runner torture --dir=/scratch'
mapfile -t SWITCHES < <(effective_switches)

TORTURE_HOST=(--swap 64M --memory 1G)
if [[ $LAB_ARCH == @(x86_64|arm64) ]]; then
	TORTURE_HOST+=(--numa)
fi

# The torture's actions that unmap in batches, and those that must not trust an
# entry that a batch has emptied.
BATCHES=swap,reclaim,lazy_free,migrate,compact,touch,uffd,mprotect,fork,slot,dirty_log

# assert_skips [REASON]...: a check was skipped only for what this architecture
# lacks, for a combination that makes no sense, or for one of these reasons.
assert_skips() {
	local reasons=("$@" 'no blocking uffd-wp on files'
		'no soft-dirty bits on hugetlb' 'fork() copies no shared memory'
		'only a shared file is written back' 'hugetlb is never evicted'
		'only plain anonymous pages are compared'
		'only a shared memfd is writable while clean'
		"only a process's own pages are freed lazily")
	local others

	case $LAB_ARCH in
	arm64) reasons+=('x86 only' 'no soft-dirty bits') ;;
	riscv64) reasons+=('x86 only' 'no soft-dirty bits' 'no uffd-wp' 'one node') ;;
	ppc64le)
		reasons+=('x86 only' 'no uffd-wp' 'one node'
			'the emulator loses changed bits')
		;;
	esac
	others=$(sed -n 's/^check .* result=skip reason=//p' <<<"$output" |
		sed 's/%20/ /g' | grep -vxF "$(printf '%s\n' "${reasons[@]}")" | sort -u)
	if [[ -n $others ]]; then
		fail "skipped for no good reason: $others"
	fi
}

# safety_result BOOT COMMAND: as lab_result, but the failed checks come first.
safety_result() {
	lab_load "$1" "$2" || return
	if grep '^check .* result=fail' <<<"$output" | sed 's/%20/ /g' | grep .; then
		fail 'a check failed'
		return 1
	fi
	lab_result "$1" "$2"
}

# assert_met_neighbours METRIC [KEY=VALUE]...: if the run had map_around on, KVM
# did map some pages ahead. arm64 maps none for a nested guest.
assert_met_neighbours() {
	if [[ $LAB_ARCH == arm64 && $output == *' nested=on'* ]]; then
		return 0
	fi
	if [[ " ${SWITCHES[*]} " == *' map_around '* &&
		$(record_values host switch.map_around) != 0 ]]; then
		assert_number "$(sample_sum "$@")" '>' 0 "$1"
	fi
}

# assert_matrix BOOT COMMAND: a boot with one CPU has one node.
assert_matrix() {
	safety_result "$1" "$2" || return
	assert_skips 'one node' || return
	assert_samples writes_verified '>' 0 || return
	assert_met_neighbours mapped_around || return
	assert_samples entries_swept '>' 0
}

# assert_torture BOOT COMMAND
assert_torture() {
	safety_result "$1" "$2" || return
	grep '^case ' <<<"$output"
	assert_skips "${@:3}" || return
	assert_checks name=data || return
	assert_checks name=every_action || return
	assert_met_neighbours stage2_mapped_around phase=checker || return
	assert_checks name=checker
}

# assert_shadow BOOT: one of the boots below really had its feature off.
assert_shadow() {
	lab_load "$1" parameter || return
	[[ $output == [N0] ]] || fail "the parameter is $output"
}

# shadow_boots 'COMMAND LINE' [OPTION]...: the boots no-npt and no-tdp-mmu, each
# with this as its command "run".
shadow_boots() {
	lab_command parameter 'cat /sys/module/kvm_amd/parameters/npt'
	lab_command run "$1"
	lab_boot no-npt patched --append kvm_amd.npt=0 "${@:2}"

	lab_command parameter 'cat /sys/module/kvm/parameters/tdp_mmu'
	lab_command run "$1"
	lab_boot no-tdp-mmu patched --append kvm.tdp_mmu=0 "${@:2}"
}

# short_matrix NAME BACKINGS [OPTION]...: queue one action of each kind.
short_matrix() {
	lab_command "$1" "$MATRIX --backing=$2 ${*:3} --action=protect,release,scan,fork,split,replace,rw_to_none,r_to_rw"
}

# intel_boot NAME CPU [OPTION]...: as lab_boot, for a patched kernel under Bochs.
intel_boot() {
	local name

	for name in ept eptad pml; do
		lab_command "$name" "cat /sys/module/kvm_intel/parameters/$name"
	done
	lab_boot "$1" patched --cpu "$2" --memory 768M --swap 32M "${@:3}"
}

# assert_intel BOOT Y|N: it had EPT, and accessed and dirty bits and PML or neither.
assert_intel() {
	local pair

	for pair in ept=Y "eptad=$2" "pml=$2"; do
		lab_result "$1" "${pair%=*}" || return
		[[ $output == "${pair#*=}" ]] || fail "${pair%=*} is $output" || return
	done
}
