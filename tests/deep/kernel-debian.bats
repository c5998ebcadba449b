#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# docs/install.md, followed with Debian's own configuration on a libvirt host under
# UEFI. The build takes hours. Each boot goes on from where the last left the disk.
# bats file_tags=no:arm64,no:riscv64,no:ppc64le
# shellcheck disable=SC2016

bats_require_minimum_version 1.5.0

load ../lab/lab
load ../lab/operator
load root
load disk
load uefi

export OUT=$LAB_LOGS/kernel-debian
export DISK=$OUT/disk PACKAGES=$OUT/build/kernel-deb/${BASE:-7.3}

# The modules are listed before any guest has run, so KVM's helpers are not among them.
setup_file() {
	local debian

	[[ $(uname -m) == x86_64 ]] || skip 'the packages are built for this machine, not x86_64'
	remove_root "$OUT"
	mkdir -p "$OUT/files/build/kernel-deb/7.3"
	make_uefi_disk
	uefi_boot lsmod <<<lsmod
	sed '$d' "$OUT/lsmod.out" >"$OUT/lsmod"
	debian=$("$TOP/lab/debian/kernel" x86_64 "${BASE:-7.3}")
	MAKEFLAGS='' make -s -C "$TOP" deb BUILD="$BUILD"
	MAKEFLAGS='' make -s -C "$TOP" kernel-deb BUILD="$OUT/build" CONFIG="$debian/config" \
		LSMOD="$OUT/lsmod"
	cp "$BUILD"/unstall_*.deb "$OUT/files/build"
	cp "$PACKAGES"/*.deb "$OUT/files/build/kernel-deb/7.3"
	cp "$BATS_TEST_DIRNAME/kernel-debian-host.bash" "$OUT/files/host"
}

step() {
	boot_step uefi_boot "$1"
}

# answer NAME: set $output to what that command printed on the new kernel.
answer() {
	output=$(sed -n "s/^$1: //p" "$OUT/once.out")
	[[ -n $output ]] || fail "$1 printed nothing; see $OUT/once.out"
}

@test "the kernel has BTF, KVM as modules, and none of the drivers that the host lacks" {
	run -1 grep -E '^(vhost_net|tun) ' "$OUT/lsmod"
	for line in DEBUG_INFO_BTF{,_MODULES}=y KVM{,_AMD,_INTEL}=m; do
		grep -qx "CONFIG_$line" "$PACKAGES/config"
	done
	run -0 dpkg-deb -c "$PACKAGES"/linux-image-*.deb
	[[ $output == */kvm-intel.ko* && $output == */vfio-pci.ko* && $output != */amdgpu.ko* ]]
}

@test "it installs beside Debian's kernel, under UEFI" {
	step install <<-EOF
		test -d /sys/firmware/efi
		apt install -y ./build/unstall_*.deb
		$(guide 'Pin the running kernel')
		$(guide 'Install, and boot it once')
	EOF
	[[ $(booted) == *-amd64 ]]
}

@test "the next boot is the new kernel, where libvirt starts guests on its network" {
	step once <<<'bash host'
	[[ $(booted) == "${BASE:-7.3}".*-unstall ]]
	answer modules
	for module in kvm_amd vhost_net tun bridge nf_nat vfio_pci; do
		grep -q "^$module " <<<"$output"
	done
	answer btf
	[[ $(grep -cxE 'kvm|vmlinux' <<<"$output") == 2 ]]
	answer tainted
	[[ $output == 0 ]]
}

@test "a background snapshot completes, and both guests still read the right data" {
	answer snapshot
	holds '.return.status == "completed"'
	answer latency
	[[ $(grep -cE '^latency requests=[1-9].* wrong=0$' <<<"$output") == 4 ]]
}

@test "check says fixed, top times both guests, and wss measures one" {
	answer check
	holds "$(in_state fixed)"' | contains(["release", "protect", "huge-split", "vma-split"])'
	answer top
	holds '[.vms[].name] == ["db", "web"] and all(.vms[]; .stall_percent | type == "number")'
	answer wss
	holds '.working_set_bytes > 1048576 and .working_set_bytes < .resident_bytes'
}

@test "the boot after that is Debian's kernel again, from which the new one is removed" {
	step purge <<-EOF
		ls /boot/vmlinuz-*-unstall
		$(guide Remove)
		find /boot /usr/lib/modules /usr/src -name '*unstall*' -printf 'left %p\n'
		grep -r unstall /boot/grub/{grub.cfg,grubenv} | sed 's/^/left /'
	EOF
	[[ $(booted) == *-amd64 && $output != *$'\nleft '* ]] || fail "$output"
}

@test "the machine then boots as it did before, and runs a guest" {
	step after <<<'virsh net-start default; virsh start web; timeout 900 guest-latency web 1'
	[[ $(booted) == *-amd64 && $output == *' wrong=0'* ]]
}
