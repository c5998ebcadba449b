#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# unstall check, on a mock host with a mock runner.

load cli
load mock-host

MM=sys/module/mmu_notifier/parameters
PARAMETERS=sys/module/kvm/parameters

# A stock kernel on a host that does everything that can stall a guest.
setup() {
	mock_host
	put sys/kernel/mm/transparent_hugepage/enabled 'always [madvise] never'
	put sys/kernel/mm/lru_gen/enabled 0x0007
	put sys/kernel/mm/ksm/run 1
	put proc/sys/kernel/numa_balancing 2
	put proc/swaps $'Filename Type\n/dev/sda2 partition'
	export UNSTALL_RUNNER=$PWD/runner
	printf '#!/bin/sh\ntouch ran; cat records\n' >runner
	chmod +x runner
}

patch_kernel() {
	for file in $MM/{keep_on_{upgrade,write_protect,split},precise_{vma_split,numa_scan}} \
		$PARAMETERS/{lockless_aging,early_retry,precise_retry,precise_async_pf}; do
		put "$file" Y
	done
	put sys/kernel/mm/lru_gen/enabled 0x000f
	put sys/kernel/mm/ksm/run 0
}

# stall NAME FIELD
stall() {
	jq -r ".stalls[] | select(.name == \"$1\").$2" <<<"$output"
}

in_state() {
	jq -r "[.stalls[] | select(.state == \"$1\").name] | join(\" \")" <<<"$output"
}

@test "a stock kernel is exposed, with a way out and a way back" {
	before=$(find root -printf '%p %T@\n')
	run -1 unstall check
	row 'exposed numa-scan: .*'
	row 'workaround echo 0 > /proc/sys/kernel/numa_balancing'
	row 'undo echo 2 > /proc/sys/kernel/numa_balancing'
	run -1 unstall check --json
	holds '.stalls | all(.evidence and .workaround and .cost and .undo)'
	[ -z "$(in_state fixed)" ]
	[[ ! -e ran && $(find root -printf '%p %T@\n') == "$before" ]]
}

@test "the version string is not evidence, but the configuration is" {
	run -1 unstall check --json
	[ "$(stall aging-lock state)" = unknown ]
	put boot/config-9.9 $'#\nCONFIG_KVM=m'
	run -1 unstall check --json
	[ "$(stall aging-lock state)" = exposed ]
	put boot/config-9.9 $'#\nCONFIG_KVM_MMU_LOCKLESS_AGING=y'
	run -1 unstall check --json
	[ "$(stall aging-lock state)" = fixed ]
}

@test "a patched kernel is fixed, and a switch that is off is the advice" {
	patch_kernel
	run -0 unstall check --json
	[ "$(in_state 'not applicable')" = ksm ]
	put $MM/keep_on_split N
	put sys/kernel/mm/lru_gen/enabled 0x0003
	run -1 unstall check --json
	[ "$(in_state exposed)" = 'huge-split aging-batch' ]
	[ "$(stall huge-split workaround)" = "echo Y > /$MM/keep_on_split" ]
	[ "$(stall aging-batch workaround)" = 'echo 0x000b > /sys/kernel/mm/lru_gen/enabled' ]
}

@test "a switch is no fix on an architecture that ignores it" {
	patch_kernel
	put proc/sys/kernel/arch ppc64le
	run -1 unstall check --json
	[ "$(stall release evidence)" = 'keep_on_upgrade has no effect on ppc64le' ]
}

@test "x86 is not exposed by a switch that it has no need of" {
	patch_kernel
	put $PARAMETERS/early_retry N
	put $PARAMETERS/lockless_aging N
	put boot/config-9.9 $'#\nCONFIG_KVM_MMU_LOCKLESS_AGING=y'
	run -0 unstall check
	put proc/sys/kernel/arch aarch64
	run -1 unstall check --json
	[ "$(in_state exposed)" = 'retry-lock aging-lock' ]
}

@test "x86 with no lockless ager of its own needs the switch, the TDP MMU and A/D bits" {
	patch_kernel
	put $PARAMETERS/lockless_aging N
	run -3 unstall check --json
	[ "$(in_state unknown)" = aging-lock ]
	put boot/config-9.9 $'#\nCONFIG_KVM=m'
	for file in $PARAMETERS/{lockless_aging,tdp_mmu} sys/module/kvm_intel/parameters/eptad; do
		put "$file" N
		run -1 unstall check --json
		[ "$(in_state exposed)" = aging-lock ]
		[[ $(stall aging-lock evidence) == *"${file##*/} is off"* ]]
		[[ $file != *aging || $(stall aging-lock workaround) == "echo Y > /$file" ]]
		put "$file" Y
		run -0 unstall check
	done
}

@test "what the host does not do is not applicable" {
	put sys/kernel/mm/transparent_hugepage/enabled 'always madvise [never]'
	put proc/swaps 'Filename Type'
	put sys/kernel/mm/ksm/run 2
	rm root/proc/sys/kernel/numa_balancing
	run -1 unstall check --json
	[ "$(in_state 'not applicable')" = 'huge-split numa-scan ksm aging-lock aging-batch swap-in' ]
}

@test "what cannot be read is unknown, never fine" {
	patch_kernel
	chmod 0 root/$MM/keep_on_upgrade
	put proc/sys/kernel/numa_balancing garbage
	run -3 unprivileged unstall check --json
	[ "$(in_state unknown)" = 'release numa-scan' ]
	has "permission denied"
	rm -rf root/sys
	run -3 unstall check --json
	holds '.stalls | all(.state == "unknown")'
}

@test "the probe outranks the settings, both ways" {
	put $MM/keep_on_write_protect Y
	cat >records <<-'EOF'
		host arch=x86_64 kernel=9.9
		case scenario=probe
		sample phase=release repeat=0 refaults_per_page=0.002
		sample phase=protect repeat=0 refaults_per_page=1
		check name=retry result=skip reason=needs%20root
		end status=ok
	EOF
	run -1 unstall check --probe --json
	[ "$(in_state fixed)" = release ]
	[ "$(stall protect evidence)" = 'probed: 1.00 refaults per page' ]
	[[ $(stall retry evidence) == *'not probed: needs root' ]]
}

@test "a probe that cannot run is not taken for a pass" {
	patch_kernel
	printf '#!/bin/sh\necho cannot open /dev/kvm >&2; exit 1\n' >runner
	run -3 unstall check --probe
	has "cannot open /dev/kvm"
	has "not probed"
}
