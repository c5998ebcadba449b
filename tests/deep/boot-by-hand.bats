#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# lab/boot --dry-run and --gdb, with real emulators and a real gdb
# bats file_tags=stock,no:arm64,no:riscv64,no:ppc64le

load ../quick/cli

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	"$TOP/lab/kernel" x86_64 stock >/dev/null
}

teardown() {
	if [[ -n ${host-} ]]; then
		kill "$host"
	fi
}

@test "a dry run's command runs the host to its end, under QEMU and under Bochs" {
	for cpu in max intel; do
		command=$("$TOP/lab/boot" --dry-run --kernel stock --cpu $cpu --cpus 1 \
			--memory 256M --no-runner --out . -- 'cat /proc/version')
		run timeout 300 bash -c "$command" </dev/null 3>&-
		has '@lab out 1 Linux version'
		has '@lab verdict'
		((status != 124))
	done
}

@test "gdb stops the kernel at a function, and the host goes on when it leaves" {
	"$TOP/lab/boot" --gdb --kernel stock --cpus 1 --no-runner --out out \
		-- 'cat /proc/version' 2>messages 3>&- &
	host=$!
	await grep -q 'waiting for gdb' messages
	cat messages
	await test -S "$(grep -oP "target remote \K[^']*" messages)"

	run -0 timeout 300 bash -c "$(grep ^gdb messages) -batch -nx \
		-ex 'break kvm_init' -ex continue -ex 'x/s &linux_banner' -ex detach"
	row 'Breakpoint 1, .* in kvm_init \(\)'
	wait "$host"
	host=''
	grep -q '^Linux version ' out/1.out
	has "$(<out/1.out)"
}
