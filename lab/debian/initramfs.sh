# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154
#
# The initramfs of lab/host. It holds the drivers of the disk, and in overlay/
# the files that its init copies onto the disk.

PATH=$PATH:/usr/sbin:/sbin

# Name the modules so that the order of their names is the order of loading.
add_drivers() {
	local drivers=(virtio_pci virtio_blk crc32c ext4 9pnet_virtio 9p) n=100 file

	# Some kernels have no crc32c module. modprobe then fails, but lists the rest.
	{
		modprobe -C /dev/null -d "$kernel" -S "$(<"$kernel/release")" --show-depends \
			--all "${drivers[@]}" 2>/dev/null || true
	} | awk '$1 == "insmod" && !seen[$2]++ { print $2 }' |
		while read -r file; do
			n=$((n + 1))
			xz -dcf "$file" >"$stage/initramfs.d/modules/$n.ko"
		done
}

add_command() {
	local packages

	if [[ $arch == "$host_arch" ]]; then
		packages=$("$top/dist/deb") || quit 3 "cannot build the package"
		cp "${packages%%$'\n'*}" "$root/lab"
	else
		"$top/lab/debian/cross-install" "$arch" "$root" >&2 ||
			quit 3 "cannot build the command for $arch"
	fi
}

add_guests() {
	local dir=$root/lab/guests linux name

	linux=$("$top/lab/debian/kernel" "$arch" 6.1 cloud) || quit 3 "no kernel for the guests"
	mkdir "$dir" "$stage/guest"
	cp "$linux/Image" "$dir/kernel"
	build_for_machine lab-guest lab-guest "$stage/guest/init"
	pack_folder "$stage/guest" >"$dir/initrd"
	for name in "${guests[@]}"; do
		sed "s/@name@/$name/; s/@cpus@/$spare_cpus-$((spare_cpus + cpus - 1))/" \
			"$top/lab/debian/guest.xml" >"$dir/$name.xml"
	done
}

add_overlay() {
	local root=$stage/initramfs.d/overlay

	cp -r "$top/lab/debian/overlay" "$root"
	mkdir -p "$root"/{boot,lab,usr/{bin,lib,sbin}}
	cp "$kernel/config" "$root/boot/config-$(<"$kernel/release")"
	add_command
	if ((${#guests[@]})); then
		add_guests
	fi
	if ((${#commands[@]})); then
		printf '%s\0' "${commands[@]}" >"$root/lab/commands"
	fi
	# The disk's /bin, /lib and /sbin are links into /usr, so add the files there.
	ln -s usr/{bin,lib,sbin} "$root"
	add_files
	rm "$root"/{bin,lib,sbin}
}

make_initramfs() (
	dir=$stage/initramfs.d

	umask 022
	mkdir -p "$dir"/{bin,dev,modules,root}
	cp "$disk/busybox" "$dir/bin"
	cp "$top/lab/debian/initramfs-init" "$dir/init"
	add_drivers
	if [[ -n $first_boot ]]; then
		cp "$top/lab/debian/first-boot" "$dir"
	else
		add_overlay
	fi
	pack_folder "$dir" >"$stage/initramfs"
)
