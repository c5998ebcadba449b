#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# What lab/host refuses before it fetches or builds anything, and how it has its disk
# made. tests/deep/host.bats boots it.

load mock

# refused MESSAGE ARGUMENT...
refused() {
	run -2 "$TOP/lab/host" "${@:2}" </dev/null
	has "$1"
	[[ ! -e $UNSTALL_CACHE ]]
}

@test "a kernel or an architecture that the host lacks is refused, with the choices" {
	refused 'one of 6.1 6.12 7.3 patched' --kernel 5.10 -- true
	refused 'one of x86_64 arm64' --arch riscv64 -- true
	mkdir image
	touch image/Image
	refused 'does not hold an Image and its lib/modules' --kernel ./image -- true
}

@test "a bad option is refused, and named" {
	refused "unknown option '--colour'" --colour red -- true
	refused "'lots' is not a size" --memory lots -- true
	refused 'an even number of CPUs' --numa --cpus 3 -- true
	refused 'no such file: absent' --add absent -- true
	refused 'commands go after --' true
}

@test "a shell needs a terminal" {
	refused 'no terminal for a shell'
}

@test "an unknown kernel of Debian's is refused" {
	run -2 "$TOP/lab/debian/kernel" x86_64 5.10
	has "Debian has no Linux '5.10'"
}

@test "a Debian system is made with the descriptors up to 9 free" {
	mock sudo <<<'exec "$@"'
	mock mmdebstrap <<<'ls /proc/self/fd >descriptors'
	# shellcheck disable=SC2016
	MIRROR=file:///mirror bash -ec '. "$1/apt.sh"; . "$1/disk.sh"; make_root ./root sid gcc' \
		- "$TOP/lab" 5</dev/null 9>lock
	# The fourth is that of ls.
	[[ $(grep -x . descriptors | xargs) == '0 1 2 3' ]]
}
