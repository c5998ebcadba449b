# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154
#
# lab/boot --gdb. The emulator listens on a Unix socket in $stage, which only this
# user can enter.

# Set $vmlinux to the one that was linked with $kernel/Image, or else to nothing.
# A build folder's own is no substitute: it belongs to whatever was built last.
find_vmlinux() {
	vmlinux=''
	if [[ -f $kernel/vmlinux ]]; then
		vmlinux=$kernel/vmlinux
	elif [[ -f $kernel/vmlinux.xz ]]; then
		vmlinux=$stage/vmlinux
		xz -dc "$kernel/vmlinux.xz" >"$vmlinux" || quit 3 "cannot unpack $kernel/vmlinux.xz"
	elif [[ $variant == */* ]]; then
		say "$kernel has no vmlinux, so gdb will know no symbols;" \
			"put the one that Image was made from there"
	elif [[ -d $kernel ]]; then
		say "$kernel has no vmlinux, so gdb will know no symbols;" \
			"remove that folder, and the next boot builds it again with one"
	else
		say "there is no vmlinux until the kernel is built"
	fi
}

print_gdb_command() {
	local debugger=gdb vmlinux

	if [[ $arch != "$host_arch" ]]; then
		debugger=gdb-multiarch
	fi
	if ! command -v $debugger >/dev/null; then
		say "$debugger is not installed; Debian's package has that name"
	fi
	find_vmlinux
	say 'in another terminal, run this, and then "continue":'
	quote_words $debugger ${vmlinux:+"$vmlinux"} -ex "target remote $stage/gdb" >&2
}
