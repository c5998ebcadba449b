# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2016
#
# The Debian host of lab/host, with systemd, libvirt and its two guests, as a machine
# that boots from its disk through UEFI and GRUB. Needs disk.bash.

# shellcheck disable=SC2034
DISK_SECONDS=7200
UEFI_ROOT_MIB=6000

UEFI_PACKAGES=linux-image-amd64,initramfs-tools,grub-efi-amd64,efibootmgr,dosfstools
UEFI_PACKAGES+=,systemd,systemd-sysv,udev,dbus,kmod,procps,jq,patch
UEFI_PACKAGES+=,libvirt-daemon-system,libvirt-clients,qemu-system-x86,dnsmasq-base,iptables
UEFI_PACKAGES+=,libjansson4,libncursesw6,libbpf1

# uefi_boot NAME [QEMU OPTION]...: as disk_boot. The firmware keeps its variables.
uefi_boot() {
	disk_boot "$1" -m 3G -cpu max,-erms,-fsrm,-la57 \
		-drive "file=$OUT/code.fd,format=raw,if=pflash,readonly=on" \
		-drive "file=$OUT/vars.fd,format=raw,if=pflash" "${@:2}"
}

write_unit() {
	cat <<-'EOF'
		[Unit]
		After=multi-user.target
		SuccessAction=reboot
		FailureAction=reboot
		[Service]
		ExecStart=/sbin/test-script
	EOF
}

# Leave the guests of lab/host in $OUT/guests, for a machine of one CPU.
make_guests() {
	in_lab '. "$top/lab/machine.sh"; . "$top/lab/debian/initramfs.sh"
		load_arch x86_64
		stage=$1 root=$1 guests=(web db) cpus=1 spare_cpus=0
		mkdir -p "$root/lab"
		add_guests' "$OUT/guests"
}

make_uefi_disk() {
	local root=$OUT/root PATH=$PATH:/usr/sbin:/sbin cmdline firmware unit

	firmware=$("$TOP/tests/unpack" ovmf)/usr/share/OVMF
	cp "$firmware/OVMF_CODE_4M.fd" "$OUT/code.fd"
	cp "$firmware/OVMF_VARS_4M.fd" "$OUT/vars.fd"
	cmdline="$(disk_cmdline) systemd.unit=test.service systemd.wants=multi-user.target"
	cmdline+=' systemd.default_timeout_start_sec=900 nowatchdog mitigations=off'
	for unit in apt-daily{,-upgrade}.timer getty.target libvirt-guests.service; do
		cmdline+=" systemd.mask=$unit"
	done

	mkdir -p "$OUT/etc/systemd/system"
	write_unit >"$OUT/etc/systemd/system/test.service"
	printf '%s\n' '/dev/vda2 / ext4 defaults 0 0' \
		'/dev/vda1 /boot/efi vfat noauto 0 0' >"$OUT/fstab"
	make_guests
	make_bootable_root "$root" "$UEFI_PACKAGES" "$cmdline" ext4 \
		--dpkgopt='path-exclude=/usr/bin/qemu-system-i386'
	as_root install -m 644 "$OUT/fstab" "$root/etc"
	as_root cp -r "$OUT/guests/lab" "$root"
	as_root install "$TOP/lab/debian/overlay/usr/local/bin/guest-latency" "$root/usr/bin"
	{ echo '#!/bin/bash' && write_script_runner; } |
		as_root install /dev/stdin "$root/sbin/test-script"

	rm -f "$DISK"
	truncate -s $((UEFI_ROOT_MIB + 130))M "$DISK"
	printf '%s\n' 'label: gpt' 1MiB,127MiB,U "128MiB,${UEFI_ROOT_MIB}MiB,L" | sfdisk -q "$DISK"
	in_lab 'root_to_disk "$@"' "$root" "$DISK" $UEFI_ROOT_MIB -t ext4 -E offset=$((128 << 20))
	uefi_boot grub -kernel "$OUT/vmlinuz" -initrd "$OUT/initrd" \
		-append "root=/dev/vda2 $cmdline" <<-'EOF'
			mkfs.vfat /dev/vda1
			mkdir -p /boot/efi
			mount /boot/efi
			grub-install --target=x86_64-efi --force-extra-removable
			update-grub
		EOF
}
