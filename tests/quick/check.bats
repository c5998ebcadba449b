#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# unstall check, on a mock host with a mock runner.

load cli
load ../lab/switches
load mock-host

MM=sys/module/mmu_notifier/parameters
PARAMETERS=sys/module/kvm/parameters
THP=sys/kernel/mm/transparent_hugepage
KSM=sys/kernel/mm/ksm
POOLS=sys/kernel/mm/hugepages

# A stock kernel on a host that does everything that can stall a guest.
setup() {
	mock_host
	put $THP/enabled 'always [madvise] never'
	put $THP/shmem_enabled 'always within_size advise [never] deny force'
	put $THP/hpage_pmd_size 2097152
	put $POOLS/hugepages-2048kB/nr_hugepages 0
	put proc/self/mounts 'tmpfs /dev/shm tmpfs rw,nosuid 0 0'
	meminfo
	put sys/kernel/mm/lru_gen/enabled 0x0007
	put sys/kernel/mm/ksm/run 1
	put proc/sys/kernel/numa_balancing 2
	put proc/swaps $'Filename Type\n/dev/sda2 partition'
	export UNSTALL_RUNNER=$PWD/runner
	printf '#!/bin/sh\ntouch ran; cat records\n' >runner
	chmod +x runner
}

# meminfo [LINE]...
meminfo() {
	put proc/meminfo "$(printf '%s\n' 'MemTotal: 8388608 kB' "$@" 'MemAvailable:    4194304 kB')"
}

# vm_memory PID KEY=KIB...: a VM, with those lines in its status.
vm_memory() {
	local pair

	rm -rf "root/proc/$1"
	mock_qemu "$1" "vm$1"
	for pair in "${@:2}"; do
		printf '%s:\t%8d kB\n' "${pair%=*}" "${pair#*=}" >>"root/proc/$1/status"
	done
}

patch_kernel() {
	for file in $(switch_parameters); do
		put "${file#/}" Y
	done
	put sys/kernel/mm/lru_gen/enabled 0x000f
	put sys/kernel/mm/ksm/run 0
}

# The series without the groups that follow map-around.
patch_older_kernel() {
	patch_kernel
	rm root/$MM/huge_again root/$PARAMETERS/lockless_close
}

# stall NAME FIELD
stall() {
	jq -r ".stalls[] | select(.name == \"$1\").$2" <<<"$output"
}

in_state() {
	jq -r "[.stalls[] | select(.state == \"$1\").name] | join(\" \")" <<<"$output"
}

# exposed 'NAME...': these stalls are exposed, and no other.
exposed() {
	run -1 unstall check --json
	[ "$(in_state exposed)" = "$1" ]
}

# exposes FILE TEXT 'NAME...' EVIDENCE: on a host that is otherwise fine.
exposes() {
	run -0 unstall check
	cp -a root before
	put "$1" "$2"
	exposed "$3"
	[[ $(stall "${3##* }" evidence) == *"$4"* ]]
	rm -r root
	mv before root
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

@test "map_around is the fix for restore, and a series that lacks it is not blamed" {
	patch_kernel
	exposes $PARAMETERS/map_around N restore 'map_around is off'
	[ "$(stall restore workaround)" = "echo Y > /$PARAMETERS/map_around" ]
	exposes sys/module/kvm_intel/parameters/eptad N restore 'eptad is off'
	rm root/$PARAMETERS/map_around
	exposed restore
	[[ $(stall restore evidence) != *7.3* ]]
	[ "$(stall restore workaround)" = none ]
	put proc/sys/kernel/arch riscv64
	exposed restore
	[[ $(stall restore evidence) == *'only the series for Linux 7.3 adds it' ]]
}

@test "a switch is no fix on an architecture that ignores it" {
	patch_older_kernel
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
		[[ $(in_state exposed) == ?('huge-split '|'restore ')aging-lock ]]
		[[ $(stall aging-lock evidence) == *"${file##*/} is off"* ]]
		[[ $file != *aging || $(stall aging-lock workaround) == "echo Y > /$file" ]]
		put "$file" Y
		run -0 unstall check
	done
}

@test "what the host does not do is not applicable" {
	put $THP/enabled 'always madvise [never]'
	put sys/kernel/mm/lru_gen/enabled 0x0006
	put $KSM/run 2
	rm root/proc/sys/kernel/numa_balancing
	run -1 unstall check --json
	[ "$(in_state 'not applicable')" = 'huge-split numa-scan ksm aging-batch' ]
}

@test "huge pages count wherever they come from" {
	patch_kernel
	put $MM/keep_on_split N
	put $THP/enabled 'always madvise [never]'
	put $THP/hugepages-2048kB/enabled 'always [inherit] madvise never'
	put $THP/hugepages-64kB/enabled '[always] inherit madvise never'
	exposes $THP/hugepages-2048kB/enabled 'always inherit [madvise] never' \
		huge-split 'hugepages-2048kB/enabled is madvise'
	exposes proc/meminfo $'MemTotal: 1 kB\nAnonHugePages:   4096 kB' \
		huge-split 'AnonHugePages is 4 MiB'
	exposes $THP/shmem_enabled '[advise] never' huge-split 'shmem_enabled is advise'

	put $THP/enabled '[always] madvise never'
	put $THP/hugepages-2048kB/enabled 'always inherit madvise [never]'
	run -0 unstall check
}

@test "the older series is no fix for huge pages of shared memory or of a file" {
	local both='protect huge-split'

	patch_older_kernel
	exposes $THP/shmem_enabled '[within_size] never' "$both" 'shmem_enabled is within_size'
	exposes $THP/hugepages-2048kB/shmem_enabled '[always] inherit' "$both" 2048kB/shmem_enabled
	exposes proc/self/mounts $'tmpfs /vm\\040\e[2J tmpfs rw,huge=always 0 0' \
		"$both" '/vm \x1b[2J is mounted with huge pages'
	exposes proc/meminfo $'MemTotal: 1 kB\nShmemPmdMapped: 2048 kB' "$both" ShmemPmdMapped

	put $THP/shmem_enabled 'never [deny]'
	put proc/self/mounts 'tmpfs /vm tmpfs rw,huge=always 0 0'
	meminfo 'FilePmdMapped: 2048 kB'
	vm_memory 11 RssAnon=900000 RssFile=30000
	run -0 unstall check
	vm_memory 12 RssAnon=40000 RssFile=900000
	exposed huge-split
}

@test "the older series is no fix for hugetlb guests" {
	patch_older_kernel
	exposes $POOLS/hugepages-2048kB/nr_hugepages 8 'release protect' 'pool of 2048kB'
	exposes $POOLS/hugepages-1048576kB/nr_overcommit_hugepages 1 'release protect' 1048576kB
}

@test "the newer series covers hugetlb and shared memory, but no file's huge pages" {
	patch_kernel
	put $POOLS/hugepages-2048kB/nr_hugepages 8
	put $THP/shmem_enabled '[advise] never'
	run -0 unstall check
	meminfo 'FilePmdMapped: 2048 kB'
	vm_memory 12 RssAnon=40000 RssFile=900000
	exposed huge-split
}

@test "the newer series covers riscv and powerpc, unless its MMU is hashed" {
	patch_kernel
	put proc/sys/kernel/arch riscv64
	put proc/cpuinfo 'isa : rv64imafdch_sstc_svadu'
	run -0 unstall check
	put proc/sys/kernel/arch ppc64le
	put proc/cpuinfo $'MMU\t\t: Radix'
	exposed restore
	put proc/cpuinfo $'MMU\t\t: Hash'
	exposed 'release protect huge-split restore numa-scan'
}

@test "hugetlb alone is enough for a needless split" {
	rm -r root/$THP
	run -1 unstall check --json
	[ "$(stall vma-split state)" = 'not applicable' ]
	put $POOLS/hugepages-2048kB/nr_hugepages 8
	run -1 unstall check --json
	[ "$(stall vma-split state)" = exposed ]
}

@test "the series is no fix for the shadow MMU's splits, nor a nested guest's" {
	patch_kernel
	put boot/config-9.9 $'#\nCONFIG_KVM_MMU_LOCKLESS_AGING=y'
	run -0 unstall check --json
	[[ $(stall huge-split evidence) == *'leaves out nested guests'* ]]
	put "$KVM/nested_run" 0
	exposes $PARAMETERS/tdp_mmu N huge-split 'tdp_mmu is off'
	exposes "$KVM/nested_run" 7 huge-split 'nested guests'
	put boot/config-9.9 $'#\nCONFIG_KVM=m'
	exposes "$KVM/nested_run" 7 'huge-split aging-lock' 'nested guests'
}

@test "the series is no fix where another architecture has only part of it" {
	patch_kernel
	put proc/sys/kernel/arch aarch64
	exposes proc/cmdline 'ro kvm-arm.mode=nested' 'protect huge-split numa-scan' nested
	put proc/cmdline 'ro kvm-arm.mode=protected'
	run unstall check --json
	[ "$(in_state exposed)" = '' ]
	[ "$(in_state unknown)" = 'protect huge-split restore aging-lock' ]
	rm root/proc/cmdline root/$PARAMETERS/lockless_close
	put proc/sys/kernel/arch riscv64
	put proc/cpuinfo 'isa : rv64imafdch_sstc_svadu'
	exposed 'protect huge-split numa-scan'
	put proc/cpuinfo 'isa : rv64imafdch_sstc_svade'
	exposed 'protect huge-split restore numa-scan'
	patch_kernel
	put proc/sys/kernel/arch s390x
	put boot/config-9.9 $'#\nCONFIG_KVM=m'
	put $PARAMETERS/precise_async_pf N
	exposed 'protect huge-split restore retry numa-scan aging-lock swap-in'
}

@test "a switch is not the advice where it would leave the stall" {
	patch_older_kernel
	put boot/config-9.9 $'#\nCONFIG_KVM=m'
	put $POOLS/hugepages-2048kB/nr_hugepages 8
	for file in $MM/keep_on_{upgrade,split} $PARAMETERS/{lockless_aging,tdp_mmu}; do
		put "$file" N
	done
	run -1 unstall check --json
	[ "$(stall release workaround) $(stall huge-split workaround)" = 'none none' ]
	[[ $(stall aging-lock workaround) == *mem-lock=on* ]]
}

@test "KSM counts while pages are merged, or ksmtuned runs" {
	patch_kernel
	exposes $KSM/pages_shared 3 ksm '3 pages are merged'
	exposes $KSM/ksm_zero_pages 5 ksm '5 pages are merged'
	[ "$(stall ksm workaround)" = "echo 2 > /$KSM/run" ]
	[ "$(stall ksm undo)" = "echo 0 > /$KSM/run" ]

	for cgroups in sys/fs/cgroup{,/systemd}; do
		exposes "$cgroups"/system.slice/ksmtuned.service/cgroup.procs 40 ksm ksmtuned
		[ "$(stall ksm workaround)" = "systemctl stop ksmtuned && echo 2 > /$KSM/run" ]
	done
	exposes proc/40/comm ksmtuned ksm ksmtuned
	[ "$(stall ksm workaround)" = none ]
}

@test "unmerging is not the advice when there is no memory for it" {
	put $KSM/pages_sharing $(((1 << 32) / $(getconf PAGESIZE)))
	run -1 unstall check --json
	[[ $(stall ksm cost) == *'takes 4096 MiB'* ]]
	put $KSM/ksm_zero_pages 1
	run -1 unstall check --json
	[ "$(stall ksm workaround)" = none ]
	[[ $(stall ksm evidence) == *'4097 MiB, which is more than is available'* ]]
}

RECLAIM='aging-lock aging-batch swap-in'

@test "reclaim's stalls need no swap" {
	put boot/config-9.9 $'#\nCONFIG_KVM=m'
	put proc/swaps 'Filename Type'
	run -1 unstall check --json
	[[ $(in_state exposed) == *"$RECLAIM" ]]
}

@test "reclaim's stalls end only when every VM has all its memory locked" {
	local locked=(VmLck=5000 VmData=4200 VmRSS=4300)

	put boot/config-9.9 $'#\nCONFIG_KVM=m'
	vm_memory 11 "${locked[@]}"
	vm_memory 12 VmLck=4096 VmData=4200 VmRSS=4300
	run -1 unstall check --json
	[[ $(in_state exposed) == *"$RECLAIM" ]]
	has 'only 1 of 2 VMs'

	vm_memory 12 "${locked[@]}"
	run -1 unstall check --json
	[ "$(in_state 'not applicable')" = "$RECLAIM" ]

	chmod 0 "root/$KVM" root/proc/12/fd
	run -1 unprivileged unstall check --json
	chmod 755 "root/$KVM" root/proc/12/fd
	[ "$(in_state unknown)" = "retry-lock $RECLAIM" ]
}

@test "what a killed benchmark left changed is a problem, and is named" {
	patch_kernel
	run -0 unstall check --json
	holds '.leftovers == []'
	put $KSM/pages_to_scan 5000
	put run/unstall/1.journal "setting /$KSM/pages_to_scan 100 5000"
	run -1 unstall check
	row "/$KSM/pages_to_scan is 5000, and was 100"
	has 'sudo unstall bench --restore'
	run -1 unstall check --json
	holds '.leftovers | length == 1 and .[0].original == "100"'
}

@test "what cannot be read is unknown, never fine" {
	patch_older_kernel
	chmod 0 root/$MM/keep_on_upgrade
	put proc/sys/kernel/numa_balancing garbage
	run -3 unprivileged unstall check --json
	[ "$(in_state unknown)" = 'release numa-scan' ]
	has "permission denied"
	rm root/proc/meminfo
	run -3 unprivileged unstall check --json
	[ "$(in_state unknown)" = 'release protect huge-split numa-scan' ]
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
	[[ $(stall protect evidence) == *'probed: 1.00 refaults per page' ]]
	[[ $(stall retry evidence) == *'not probed: needs root' ]]

	# It says nothing of guests that are unlike its own.
	put $POOLS/hugepages-2048kB/nr_hugepages 8
	run -1 unstall check --probe --json
	[ "$(stall release state)" = exposed ]
}

@test "a probe that cannot run is not taken for a pass" {
	patch_kernel
	printf '#!/bin/sh\necho cannot open /dev/kvm >&2; exit 1\n' >runner
	run -3 unstall check --probe
	has "cannot open /dev/kvm"
	has "not probed"
}
