# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Fresh Debian systems, in a folder or on a disk image. Needs apt.sh, and root
# through sudo. Nothing is mounted, and no service is started.

PATH=$PATH:/usr/sbin:/sbin

# make_root FOLDER SUITE PACKAGES [OPTION]...: a minimal Debian, whose apt reaches
# the mirror as this machine's does. The options are mmdebstrap's.
make_root() {
	local mirror settings

	mirror=$(debian_mirror) || no_mirror 'a Debian system' 'run this on Debian'
	settings=$(apt-config dump --no-empty Acquire::{http,https,Check-Date,Check-Valid-Until})
	remove_root "$1"
	mkdir -p "${1%/*}"
	# Debian 12's mmdebstrap names one of its own descriptors in a command for sh, which
	# reads only one digit. The caller's descriptors would push it past 9.
	as_root mmdebstrap --quiet --mode=root --variant=minbase \
		--skip=chroot/mount --include="$3" ${settings:+--aptopt="$settings"} \
		--dpkgopt=force-unsafe-io "${@:4}" "$2" "$1" "$mirror" \
		3>&- 4>&- 5>&- 6>&- 7>&- 8>&- 9>&-
}

remove_root() {
	as_root rm -rf --one-file-system "$1"
}

# root_to_disk FOLDER IMAGE MIB [OPTION]...: copy a system into a file system on
# an existing image, and remove the folder. The options are mke2fs's.
root_to_disk() {
	as_root mke2fs -q "${@:4}" -d "$1" "$2" "$3M"
	remove_root "$1"
}
