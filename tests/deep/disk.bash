# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# An emulated x86-64 machine that boots Debian from a disk, through GRUB. Needs
# root.bash, $DISK for the image, and $OUT for the logs.

DISK_SECONDS=1800

# Commands that run the script on the second disk, and send its output to us.
write_script_runner() {
	cat <<-'EOF'
		export PATH=/usr/sbin:/usr/bin HOME=/root DEBIAN_FRONTEND=noninteractive
		mount -t tmpfs none /mnt
		cd /mnt && tar -xf /dev/vdb
		sudo() { "$@"; }
		reboot() { :; }
		export -f sudo reboot
		{ bash -e script; echo "status $?"; } </dev/null &>output
		{ stty raw && cat output && stty -raw; } </dev/ttyS1 >/dev/ttyS1
	EOF
}

# In place of an init system: run that script, and reset.
write_init() {
	cat <<-EOF
		#!/bin/bash
		export PATH=/usr/sbin:/usr/bin
		mount -o remount,rw /
		mount -t debugfs none /sys/kernel/debug
		ln -s /proc/self/fd /dev/fd 2>/dev/null
		modprobe kvm-amd
		$(write_script_runner)
		mount -o remount,ro / || sync
		exec /usr/lib/klibc/bin/reboot
	EOF
}

# disk_boot NAME [QEMU OPTION]...: boot, and run the script on standard input in a
# copy of $OUT/files. Fails if the script does, and prints its output.
disk_boot() {
	local out=$OUT/$1 qemu

	qemu=$("$TOP/lab/qemu" x86_64) || return
	mkdir -p "$OUT/files"
	{ echo 'echo; echo begin' && cat; } >"$OUT/files/script"
	tar -C "$OUT/files" -cf "$OUT/files.tar" .
	timeout $DISK_SECONDS "$qemu" -M q35 -accel tcg -cpu max -m 1G \
		-nic none -no-reboot -display none -vga none -monitor none \
		-serial "file:$out.console" -serial "file:$out.out" \
		-drive "file=$DISK,format=raw,if=virtio,cache=unsafe" \
		-drive "file=$OUT/files.tar,format=raw,if=virtio" "${@:2}" </dev/null 3>&- || return
	# UEFI firmware writes to every serial port.
	sed -i '1,/^begin$/d' "$out.out"
	cat "$out.out"
	[[ $(tail -n 1 "$out.out") == 'status 0' ]] || fail "see $out.console" || return
	! grep -aE '\] (WARNING:|BUG:|Oops|Kernel panic)' "$out.console"
}

# boot_step BOOT_FUNCTION NAME: a boot that says which kernel it is, and runs
# standard input. Sets $output.
boot_step() {
	# shellcheck disable=SC2016
	output=$({ echo 'echo "booted $(uname -r)"' && cat; } | "$1" "$2") ||
		fail "$output"
}

booted() {
	sed -n 's/^booted //p' <<<"$output"
}

guide() {
	code_block docs/install.md "$1"
}

disk_cmdline() {
	# shellcheck disable=SC2016
	in_lab 'load_arch x86_64; echo "$cmdline $(wall_clock_cmdline) panic=-1"'
}

# make_bootable_root FOLDER PACKAGES CMDLINE FILE_SYSTEM [OPTION]...: as make_root,
# with $OUT/etc. Its kernel is left in $OUT/vmlinuz and $OUT/initrd for the first boot.
make_bootable_root() {
	mkdir -p "$OUT"/etc/{default/grub.d,initramfs-tools/conf.d}
	printf '%s\n' GRUB_TIMEOUT=0 GRUB_TERMINAL=serial GRUB_SERIAL_COMMAND=serial \
		GRUB_DISTRIBUTOR=Debian "GRUB_CMDLINE_LINUX='$3'" >"$OUT/etc/default/grub"
	printf '%s\n' MODULES=list COMPRESS=gzip COMPRESSLEVEL=1 RESUME=none "FSTYPE=$4" \
		>"$OUT/etc/initramfs-tools/conf.d/small"
	# shellcheck disable=SC2016 # mmdebstrap passes the root
	make_root "$1" "$2" "${@:5}" \
		--setup-hook="sync-in '$OUT/etc' /etc" \
		--customize-hook='printf "%s\n" virtio_pci virtio_blk ext4 >>"$1/etc/initramfs-tools/modules"' \
		--customize-hook='chroot "$1" update-initramfs -u'
	as_root cat "$1"/boot/vmlinuz-* >"$OUT/vmlinuz"
	as_root cat "$1"/boot/initrd.img-* >"$OUT/initrd"
}

# Make $DISK, with Debian's kernel and the libraries that unstall needs. GRUB is
# installed by the emulated machine, so it never sees this one's disks.
make_disk() {
	local root=$OUT/root PATH=$PATH:/usr/sbin:/sbin cmdline
	local packages=linux-image-cloud-amd64,initramfs-tools,grub-pc-bin,grub2-common

	cmdline="$(disk_cmdline) init=/sbin/test-init"
	make_bootable_root "$root" "$packages,patch,libjansson4,libncursesw6,libbpf1" "$cmdline" ext2
	write_init | as_root install /dev/stdin "$root/sbin/test-init"

	rm -f "$DISK"
	truncate -s 1G "$DISK"
	sfdisk -q "$DISK" <<<'2048,,83,*'
	in_lab 'root_to_disk "$@"' "$root" "$DISK" 1023 -t ext2 -E offset=$((2048 * 512))
	disk_boot grub -kernel "$OUT/vmlinuz" -initrd "$OUT/initrd" \
		-append "root=/dev/vda1 $cmdline" <<<'grub-install /dev/vda && update-grub'
}
