#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# bats file_tags=no:arm64,no:riscv64,no:ppc64le
#
# KVM as modules, which is how distributions ship it: loaded, run, unloaded and
# loaded again, all in one boot.

load ../lab/lab
load ../lab/safety

SNAPSHOT='unstall-runner snapshot --size=4M --repeats=2 --parts=release --backing=anon,memfd'
# Mapping ahead would hide the faults that it counts.
SNAPSHOT+=' --switch=map_around=0'
BUILT_IN_SWITCH=/sys/module/mmu_notifier/parameters/keep_on_upgrade
MODULE_SWITCH=/sys/module/kvm/parameters/precise_retry
# Only a module has an initstate.
KVM_FILES=(/sys/class/misc/kvm /sys/kernel/debug/kvm /sys/module/kvm{,_amd}/initstate)
# Between them, they reach the series' hooks in mprotect(), fork(), userfaultfd,
# soft-dirty tracking and the split of a huge page.
MM_SELFTESTS=(soft-dirty cow 'uffd-stress anon 4 16')

# queue_files NAME: print those of KVM_FILES that exist.
queue_files() {
	lab_command "$1" "for file in ${KVM_FILES[*]}; do if [[ -e \$file ]]; then echo \$file; fi; done"
}

# queue_run NAME
queue_run() {
	queue_files "$1-files"
	short_matrix "$1-matrix" anon,thp,forked
	lab_command "$1-snapshot" "$SNAPSHOT"
}

setup_file() {
	local selftest binary added=()

	lab_prepare 'mkdir -p /scratch && ln -s /usr/libexec/unstall/unstall-runner /usr/local/bin'
	# libvirt opens /dev/kvm to see what QEMU can do, which would pin the modules.
	lab_prepare "systemctl stop 'libvirtd*'"
	lab_prepare 'modprobe kvm_amd'
	queue_run first
	lab_command forbidden 'unstall-runner around --state=protection_key,secret'

	lab_prepare "echo N >$BUILT_IN_SWITCH && echo N >$MODULE_SWITCH"
	lab_command off "$SNAPSHOT"
	lab_prepare "echo Y >$BUILT_IN_SWITCH"

	# At once, while whatever the last VM left to RCU or a workqueue is pending.
	lab_command unload "$SNAPSHOT && rmmod kvm_amd kvm"
	queue_files unloaded-files
	for selftest in "${MM_SELFTESTS[@]}"; do
		binary=$("$TOP/lab/selftest" "$LAB_ARCH" "mm/${selftest%% *}")
		added+=(--add "$binary")
		lab_command "${selftest%% *}" "cd /scratch && $selftest"
	done

	lab_command reload 'modprobe kvm_amd'
	queue_run second
	host_boot main patched --no-guests "${added[@]}"
}

# is_loaded RUN, and likewise the next two.
is_loaded() {
	lab_result main "$1-files"
	[[ ${lines[*]} == "${KVM_FILES[*]}" ]] || fail "there are only: ${lines[*]}"
}

# This kernel has no checker, as a distribution's has none.
matrix_holds() {
	safety_result main "$1-matrix"
	assert_skips 'no checker'
	assert_samples writes_verified '>' 0
}

release_is_free() {
	lab_result main "$1-snapshot"
	assert_checks
	assert_faults '<=' 0.001 after_release anon memfd
}

@test "KVM is loaded as modules, and the matrix holds" {
	is_loaded first
	matrix_holds first
}

@test "with KVM as modules, a read after a release does not fault" {
	release_is_free first
}

# The lab's small kernels have neither.
@test "no neighbour is mapped behind a protection key or in secret memory" {
	lab_result main forbidden
	assert_checks name=neighbours_mapped state=protection_key
	assert_checks name=neighbours_mapped state=secret
	assert_checks
}

@test "the module obeys a switch that is built into the kernel" {
	lab_result main off
	assert_checks
	assert_faults '>=' 1 after_release anon memfd
}

@test "the modules unload straight after a guest has run, and leave nothing behind" {
	lab_result main unload
	assert_checks
	lab_result main unloaded-files
	[[ -z $output ]] || fail "left behind: ${lines[*]}"
}

@test "mm passes its selftests once KVM is unloaded" {
	lab_result main soft-dirty
	grep -q '^# Totals: pass:[1-9][0-9]* fail:0 ' <<<"$output"
	lab_result main cow
	grep -q '^# Totals: pass:[1-9][0-9]* fail:0 ' <<<"$output"
	lab_result main uffd-stress
	grep -q 'bounces: 0,' <<<"$output"
}

@test "loaded again, KVM holds the matrix and has the gain" {
	lab_result main reload
	is_loaded second
	matrix_holds second
	release_is_free second
}

@test "the module's own switch can be flipped, and is on again after a reload" {
	lab_result main off
	[[ $(record_values host switch.precise_retry) == 0 ]]
	lab_result main second-snapshot
	[[ $(record_values host switch.precise_retry) == 1 ]]
}
