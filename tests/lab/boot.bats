#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# lab/boot and its init, on a real kernel
# shellcheck disable=SC2154

load lab

setup_file() {
	local probe=$BATS_FILE_TMPDIR/probe

	"$(sed -n s/^triplet=//p "$TOP/lab/arch/$LAB_ARCH.sh")-gcc" -O2 -static \
		-D_GNU_SOURCE -o "$probe" "$TOP/tests/lab/payload.c" -lm

	lab_command words "probe words a 'b  c' \"d'e\"f ''"
	lab_command bytes 'probe bytes'
	lab_command unknown nothing
	lab_prepare 'cd /scratch'
	lab_prepare 'write file text'
	lab_command file 'cat /scratch/file'
	lab_command mounts 'cat /proc/mounts'
	lab_command swap 'cat /proc/swaps'
	lab_command clock 'probe clock'
	lab_boot main patched --no-runner --add "$probe" --swap 32M --icount

	lab_command guest 'probe fpu first unstall-runner fault --size=16M'
	lab_boot fpu patched --add "$probe"

	lab_command taint 'write /proc/sys/kernel/tainted 512'
	lab_boot tainted patched --no-runner

	lab_command never 'cat /proc/version'
	lab_boot panic patched --no-runner --append rdinit=/nothing
}

@test "a command gets its words, and returns both streams and its status" {
	lab_result main words 7
	[[ $output == "[a][b  c][d'ef][]" && $stderr == 4 ]]
	lab_result main unknown 127
}

@test "every byte of a long output survives the console" {
	lab_run main
	perl -e 'print map { chr($_ % 256) } 0 .. 65535' | cmp - "$lab_out/2.out"
}

@test "there is swap, and a scratch disk with ext2" {
	lab_result main file
	[[ $output == text ]]
	lab_result main mounts
	[[ $output == *'/scratch ext2 rw'* ]]
	lab_result main swap
	[[ $output == */dev/ram0* ]]
}

@test "on the instruction clock a nanosecond is one instruction" {
	lab_result main clock
	assert_number "$output" '>=' 1
	assert_number "$output" '<' 1.01
}

# With 0 in place of "first", QEMU's bug wrecks the guest or the host.
# bats test_tags=no:arm64,no:riscv64,no:ppc64le
@test "a guest is safe from another CPU's floating-point work" {
	lab_result fpu guest
}

@test "a tainted kernel fails the run" {
	lab_run tainted
	[[ $lab_verdict == warning ]]
}

@test "a panic fails the run" {
	lab_run panic
	[[ $lab_verdict == panic ]]
}
