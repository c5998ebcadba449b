#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# What unstall check says of the running VMs, on a mock host.
# shellcheck disable=SC2016,SC2030,SC2031

load cli
load mock-host
load mock-pages

CGROUP=sys/fs/cgroup
WEB='machine.slice/machine-qemu\x2d1\x2dweb.scope/libvirt'
MIB=1048576

# meminfo AVAILABLE_MIB
meminfo() {
	put proc/meminfo "$(printf '%s: %d kB\n' MemTotal 8388608 MemAvailable $(($1 * 1024)) SwapTotal 1024)"
}

# join FILE GROUP
join() {
	put "$1" "0::/$2"
	put "$CGROUP/$2/cgroup.procs" ''
}

# guest PID NAME GROUP [VCPU_GROUP]...: it has 256 MiB, and by default one vCPU.
guest() {
	local n=0 group

	mock_qemu "$1" "$2"
	join "proc/$1/cgroup" "$3"
	put "proc/$1/ksm_merging_pages" 0
	ln -s anon_inode:kvm-vcpu:0 "root/proc/$1/fd/10"
	for group in "${@:4}"; do
		put "proc/$1/task/$1$n/stat" "$1$n (CPU $n/KVM) S"
		join "proc/$1/task/$1$n/cgroup" "$group"
		n=$((n + 1))
	done
}

# uses PID KEY=MIB...
uses() {
	local pair

	for pair in "${@:2}"; do
		printf '%s:\t%8d kB\n' "${pair%=*}" $((${pair#*=} * 1024)) >>"root/proc/$1/status"
	done
}

# ram PID 'PERMISSIONS OFFSET DEVICE INODE NAME'
ram() {
	put "proc/$1/maps" "10000000-20000000 $2"
}

setup() {
	mock_host
	meminfo 4096
	put proc/self/mounts ''
	guest 11 guest=web "$WEB/emulator" "$WEB"/vcpu{0,1}
}

check() {
	run -1 unstall check --json
}

# concern NAME FIELD
concern() {
	jq -r --arg name "$1" ".concerns[] | select(.name == \$name).$2" <<<"$output"
}

@test "a VM with nothing amiss is described, and no more" {
	put "$CGROUP/$WEB/memory.max" $((512 * MIB))
	put "$CGROUP/$WEB/cpu.max" '200000 100000'
	check
	holds ".concerns == [] and .complete and (.vms[0] | .backing == \"anonymous\" and
		.ram_bytes == 256 * $MIB and .vcpus == 2 and .swap_bytes == 0 and
		.memory_limit_bytes == 512 * $MIB and .cpu_quota == 2 and .unknown == null)"
	run -1 unstall check
	row 'web anonymous 256 MiB 512 MiB 0 KiB 2 2'
	has 'Nothing stands out about these VMs.'
}

@test "a limit below the RAM is raised through whoever set it" {
	put "$CGROUP/$WEB/memory.max" $((128 * MIB))
	check
	[ "$(concern memory-limit summary)" = 'web may use only 128 MiB of 256 MiB' ]
	[ "$(concern memory-limit priority)" = medium ]
	[ "$(concern memory-limit command)" = 'virsh memtune web --live --hard-limit 544M' ]
	[ "$(concern memory-limit undo)" = 'virsh memtune web --live --hard-limit 128M' ]
	put "$CGROUP/$WEB/memory.current" $((127 * MIB))
	check
	[ "$(concern memory-limit priority)" = high ]

	put "$CGROUP/$WEB/memory.max" max
	put "$CGROUP/${WEB%/*}/memory.high" $((128 * MIB))
	check
	[ "$(concern memory-limit command)" = \
		"systemctl set-property --runtime 'machine-qemu\\x2d1\\x2dweb.scope' MemoryHigh=544M" ]
}

@test "virsh is not advised for a user's VM, whose name the system's may have too" {
	local group=user.slice/user@1000.service/x.scope/libvirt

	guest 12 guest=web "$group/emulator" "$group/vcpu0"
	put "$CGROUP/$group/memory.max" $((128 * MIB))
	put "$CGROUP/$group/vcpu0/cpu.max" '50000 100000'
	check
	[ "$(concern memory-limit command)" = "echo 544M > /$CGROUP/$group/memory.max" ]
	[[ $(concern cpu-quota command) == echo* ]]
}

@test "a parent's limit counts against all the VMs under it, and is reported once" {
	put $CGROUP/machine.slice/memory.max $((400 * MIB))
	guest 13 other machine.slice2
	check
	holds '.concerns == []'
	guest 12 db machine.slice/db.scope
	check
	holds '[.concerns[] | .vms, .summary] == [["db", "web"], "db and web may use only 400 MiB of 512 MiB"]'
}

@test "a limit is not to be raised on a host that has no memory for it" {
	put "$CGROUP/$WEB/memory.max" $((128 * MIB))
	meminfo 100
	check
	holds '[.concerns[].name] == ["host-memory", "memory-limit"] and
		all(.concerns[]; .command == null and (.advice | contains("move a VM away")))'
}

@test "a hostile name stays one word of the command" {
	local group=$'a\'; touch pwned; \'$(touch pwned) b.scope/libvirt'

	guest 12 'guest=x;touch pwned' "$group"
	put "$CGROUP/$group/memory.max" $((128 * MIB))
	check
	sh -c "$(concern memory-limit command | sed "s,/$CGROUP,root&,")"
	[[ $(<"root/$CGROUP/$group/memory.max") == 544M && ! -e pwned ]]
}

@test "a quota on each vCPU is one concern, which is high once it has run out" {
	for n in 0 1; do
		put "$CGROUP/$WEB/vcpu$n/cpu.max" '20000 100000'
		put "$CGROUP/$WEB/vcpu$n/cpu.stat" $'nr_periods 200\nnr_throttled 0'
	done
	check
	holds '.vms[0].cpu_quota == 0.4 and [.concerns[].priority] == ["low"]'
	put "$CGROUP/$WEB/vcpu1/cpu.stat" $'nr_periods 200\nnr_throttled 150'
	check
	[ "$(concern cpu-quota priority)" = high ]
	[ "$(concern cpu-quota summary)" = 'a CPU quota lets web run only 20% of the time' ]
	[ "$(concern cpu-quota command)" = 'virsh schedinfo web --live vcpu_quota=-1' ]
	[ "$(concern cpu-quota undo)" = 'virsh schedinfo web --live vcpu_quota=20000' ]
}

@test "a quota is found for a VMM whose threads have no names" {
	guest 12 db qemu.slice/100.scope
	put $CGROUP/qemu.slice/100.scope/cpu.max '50000 100000'
	check
	[ "$(concern cpu-quota command)" = 'systemctl set-property --runtime 100.scope CPUQuota=' ]
	[ "$(concern cpu-quota undo)" = 'systemctl set-property --runtime 100.scope CPUQuota=50%' ]
}

@test "swap counts only if it is the guest's, and is read back only if it can stay" {
	uses 11 VmSwap=40
	: >root/proc/11/pagemap
	check
	holds '.vms[0].swap_bytes == 0 and .concerns == []'

	head -c $((32 * MIB * 8 / PAGE)) /dev/zero | tr '\0' '\100' |
		dd of=root/proc/11/pagemap bs=8 seek=$((0x10000000 / PAGE)) iflag=fullblock status=none
	check
	[ "$(concern swap summary)" = 'web has 32 MiB in swap' ]
	[[ $(concern swap command) == "dd if=/proc/11/mem of=/dev/null "*" count=$((256 * MIB))" ]]

	put "$CGROUP/$WEB/memory.high" $((220 * MIB))
	put "$CGROUP/$WEB/memory.current" $((220 * MIB))
	check
	holds '[.concerns[].name] == ["memory-limit", "swap"] and .concerns[1].command == null'
}

@test "swapped shared memory shows in the VM's own cgroup, or is unknown" {
	ram 11 'rw-s 00000000 00:01 7 /memfd:ram (deleted)'
	uses 11 RssShmem=100 VmSwap=2
	put "$CGROUP/$WEB/memory.swap.current" $((66 * MIB))
	check
	holds ".vms[0] | .backing == \"shared memory\" and .swap_bytes == 64 * $MIB"
	guest 12 db "$WEB/db"
	check
	holds '.vms[1] | .swap_bytes == null and (.unknown | contains("swap"))'
}

@test "each kind of backing is told apart, and only a shared file on disk matters" {
	put proc/11/mountinfo "$(printf '1 1 %s / /a rw shared:1 - %s x rw\n' 0:26 tmpfs 0:27 hugetlbfs 254:1 ext4)"
	while IFS='|' read -r mapping backing; do
		ram 11 "$mapping"
		check
		holds --arg backing "$backing" '.vms[0].backing == $backing and
			(.concerns | length == 1) == ($backing == "shared file")'
	done <<-'EOF'
		rw-s 00000000 00:1a 7   /run/ram|shared memory
		rw-s 00000000 00:1b 7   /dev/hugepages/ram|hugetlb
		rw-p 00000000 00:0f 7   /anon_hugepage (deleted)|hugetlb
		rw-p 00000000 fe:01 7   /srv/snapshot|private file
		rw-s 00000000 fe:01 7   /srv/guest ram|shared file
	EOF
	[[ $(concern file-backing evidence) == *'/srv/guest ram shared'* ]]
}

@test "hugetlb is not held against a limit" {
	ram 11 'rw-s 00000000 00:10 7 /memfd:ram (deleted)'
	uses 11 HugetlbPages=256
	put "$CGROUP/$WEB/memory.max" $((128 * MIB))
	check
	holds '.vms[0].backing == "hugetlb" and .concerns == []'
}

@test "the worst comes first, and the host's settings rank only while VMs run" {
	put sys/kernel/mm/ksm/run 1
	put proc/sys/kernel/numa_balancing 1
	put "$CGROUP/$WEB/cpu.max" '50000 100000'
	put "$CGROUP/$WEB/cpu.stat" $'nr_periods 200\nnr_throttled 100'
	check
	holds '[.concerns[] | .name, .priority] == ["cpu-quota", "high", "numa-scan", "medium", "ksm", "low"]'
	put proc/11/ksm_merging_pages $((64 * MIB / PAGE))
	run -1 unstall check
	row '1. high a CPU quota lets web run only 25% of the time'
	row 'run virsh schedinfo web --live global_quota=-1'
	row '2. medium merging .*'
	row 'run echo 2 > /sys/kernel/mm/ksm/run'

	rm -r "root/$KVM/11-9"
	run -1 unstall check
	has 'No VM is running.'
	lacks 'worst first'
}

@test "what cannot be read is a dash and a reason, never none" {
	put proc/11/cgroup $'4:memory:/machine\n0::/'
	chmod 0 root/proc/11/maps
	run -1 unprivileged unstall check
	row 'web - - - 0 KiB 2 -'
	has 'needs root'
	has 'cgroups of version 2'
	has 'Nothing stands out in what could be read'
}

@test "without privilege, a limit below what the VM already uses is still found" {
	uses 11 VmRSS=128 VmSwap=64
	put "$CGROUP/$WEB/memory.max" $((128 * MIB))
	chmod 0 root/proc/11/maps
	run -1 unprivileged unstall check --json
	[ "$(concern memory-limit summary)" = 'web may use only 128 MiB of at least 192 MiB' ]
}

@test "advice for the authors of VMMs comes after all that an operator can do" {
	put proc/sys/kernel/numa_balancing 1
	put sys/module/mmu_notifier/parameters/keep_on_write_protect N
	run -1 unstall check
	[[ $output == *' protect: '*' numa-scan: '*'For authors of VMMs'*' release: '*'in the VMM '* ]]
	[[ ${output#*For authors of VMMs} != *workaround* ]]
}
