# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Fresh Debian 12 roots, in folders. Needs $TOP.

as_root() {
	if ((EUID)); then sudo -- "$@"; else "$@"; fi
}

# in_lab COMMANDS: run them with the functions of the lab's scripts.
in_lab() {
	bash -ec ". '$TOP/lab/common.sh'; . '$TOP/lab/apt.sh'; . '$TOP/lab/tree.sh'; $1"
}

# make_root FOLDER PACKAGES [OPTION]...: a minimal Debian, whose apt reaches the
# mirror as this machine's does. Nothing is mounted.
make_root() {
	local mirror settings

	mirror=$(in_lab debian_mirror)
	settings=$(apt-config dump --no-empty Acquire::{http,https,Check-Date,Check-Valid-Until})
	remove_root "$1"
	mkdir -p "${1%/*}"
	as_root nice -n 19 mmdebstrap --quiet --mode=root --variant=minbase \
		--skip=chroot/mount --include="$2" ${settings:+--aptopt="$settings"} \
		--dpkgopt=force-unsafe-io "${@:3}" bookworm "$1" "$mirror"
}

remove_root() {
	as_root rm -rf --one-file-system "$1"
}

# code_block PAGE HEADING: print the first block of commands under that heading.
code_block() {
	awk -v heading="$2" '
	inside && /^```/ { found = 1; exit }
	inside { print }
	/^#+ / && substr($0, index($0, " ") + 1) == heading { under = 1 }
	under && /^```sh/ { inside = 1 }
	END { exit !found }' "$TOP/$1"
}
