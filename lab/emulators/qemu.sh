# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034,SC2154
#
# QEMU, as lab/boot runs it. Each emulator provides these three functions.

# Refuse the options that this emulator cannot serve. QEMU serves them all.
check_emulator_options() {
	:
}

find_emulator() {
	qemu=$("$top/lab/qemu" "$arch") || quit 3 "no QEMU to boot it with"
}

# Set $launch to the command that boots $kernel with $stage/initramfs. With --gdb,
# it waits for gdb on the socket $stage/gdb.
set_launch() {
	set_machine_args
	args+=(-serial stdio -kernel "$kernel/Image" -initrd "$stage/initramfs")
	cmdline+=" $(common_cmdline)"
	if [[ -n $icount ]]; then
		args+=(-accel tcg -icount "shift=0,sleep=off")
		cmdline+=" $icount_cmdline"
	else
		args+=(-accel "tcg,thread=multi")
		cmdline+=" $(wall_clock_cmdline)"
	fi
	if [[ -n $gdb ]]; then
		cmdline+=' nokaslr'
	fi
	args+=(-append "$cmdline$append")
	if [[ -n $host_usr ]]; then
		args+=(-virtfs
			"local,path=/usr,mount_tag=usr,security_model=none,readonly=on,multidevs=remap")
	fi
	amend_qemu_args
	if [[ -n $gdb ]]; then
		args+=(-S -gdb chardev:gdb
			-chardev "socket,id=gdb,path=${stage//,/,,}/gdb,server=on,wait=off")
	fi
	launch=("$qemu" "${args[@]}")
}
