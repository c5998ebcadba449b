# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash

# unpacked PACKAGE: prints a folder that holds its files. Installing it instead
# would start a server on this machine, or replace its busybox.
unpacked() {
	local dir=$BUILD/debian-packages/$1

	if [[ ! -d $dir/root ]]; then
		rm -rf "$dir"
		mkdir -p "$dir"
		(cd "$dir" && apt-get -qq download "$1" &&
			dpkg-deb -x ./*.deb partial && mv partial root) >&2 || return
	fi
	echo "$dir/root"
}
