# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154
#
# The root file system of a host that lab/boot starts: init, the runner, the
# user's files, and in /lab what init is to do.

SCRATCH_MIB=128 # one ext2 block group, so all metadata is at the start

add_programs() {
	build_for_machine init init "$root/init"
	[[ -z $with_runner ]] || build_for_machine runner unstall-runner "$root/bin"
}

# The RAM disks start as zeroes, so only the head of each image is packed.
add_disks() {
	local PATH=$PATH:/usr/sbin:/sbin

	mke2fs -qF -t ext2 -b 4096 -N 256 -m 0 -O none,filetype,large_file \
		"$root/lab/scratch" "${SCRATCH_MIB}M" >/dev/null
	truncate -s 256K "$root/lab/scratch"
	((swap_mib)) || return 0
	make_swap "$root/lab/swap"
	truncate -s "$page_size" "$root/lab/swap"
}

add_host_usr() {
	touch "$root/lab/host-usr"
	ln -s usr/lib usr/lib64 usr/sbin "$root"
	ln -s ../usr/bin/{sh,bash} "$root/bin"
	cp -a /etc/alternatives "$root/etc"
	echo 'root:x:0:0::/tmp:/bin/sh' >"$root/etc/passwd"
}

make_initramfs() {
	local root=$stage/root

	mkdir -p "$root"/{bin,etc,lab}
	add_programs
	add_disks
	[[ -z $host_usr ]] || add_host_usr
	((!spare_cpus)) || touch "$root/lab/spare-cpu"
	[[ -z $input_tty ]] || ln -s "$input_tty" "$root/lab/input"
	add_files
	printf '%s\0' "${commands[@]}" >"$root/lab/commands"
	pack_folder "$root" >"$stage/initramfs"
}
