# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154
#
# The root file system of a host that lab/boot starts: init, the runner, the
# user's files, and in /lab what init is to do.

SCRATCH_MIB=128 # one ext2 block group, so all metadata is at the start

add_programs() {
	build_for_machine init init "$root/init"
	if [[ -n $with_runner ]]; then
		build_for_machine runner unstall-runner "$root/bin"
	fi
}

# The RAM disks start as zeroes, so only the head of each image is packed.
add_disks() {
	local PATH=$PATH:/usr/sbin:/sbin

	mke2fs -qF -t ext2 -b 4096 -N 256 -m 0 -O none,filetype,large_file \
		"$root/lab/scratch" "${SCRATCH_MIB}M" >/dev/null
	truncate -s 256K "$root/lab/scratch"
	if ((swap_mib)); then
		make_swap "$root/lab/swap"
		truncate -s "$page_size" "$root/lab/swap"
	fi
}

add_host_usr() {
	touch "$root/lab/host-usr"
	ln -s usr/lib usr/lib64 usr/sbin "$root"
	ln -s ../usr/bin/{sh,bash} "$root/bin"
	cp -a /etc/alternatives "$root/etc"
	echo 'root:x:0:0::/tmp:/bin/sh' >"$root/etc/passwd"
}

make_initramfs() {
	local root=$stage/root command

	mkdir -p "$root"/{bin,etc,lab}
	add_programs
	add_disks
	if [[ -n $host_usr ]]; then
		add_host_usr
	fi
	if ((spare_cpus)); then
		touch "$root/lab/spare-cpu"
	fi
	if [[ -n $input_tty ]]; then
		ln -s "$input_tty" "$root/lab/input"
	fi
	if [[ -n $dry_run ]]; then
		touch "$root/lab/unattended"
	fi
	add_files
	for command in "${commands[@]}"; do
		printf '%s\0' "$command"
	done >"$root/lab/commands"
	pack_folder "$root" >"$stage/initramfs"
}
