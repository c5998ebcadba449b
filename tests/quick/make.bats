#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# What make would run. tests/deep/compilers.bats runs it.

load cli

# plan [SETTING]...: leave the commands of a whole build in $output.
plan() {
	output=$(env -u MAKEFLAGS -u WERROR make -n --no-print-directory -C "$TOP" \
		BUILD="$BATS_TEST_TMPDIR/build" "$@" all init workload-programs |
		sed -z 's/\\\n//g' | grep -vE '^(mkdir|printf|rm) ')
}

@test "a native build takes the user's tools and flags, except into the guest and BPF" {
	plan CC=my-cc AR=my-ar OBJCOPY=my-objcopy BPF_CC=my-bpf \
		CFLAGS=-my-c CPPFLAGS=-my-cpp LDFLAGS=-my-ld
	[[ $(cut -d' ' -f1 <<<"$output" | sort -u | xargs) == 'my-ar my-bpf my-cc my-objcopy' ]]
	host=$(grep '^my-cc' <<<"$output" | grep -vE '(\.o |/)guest\.|\.o runner/(arch/[^/]*/)?guest/')
	guest=$(grep -E '^my-bpf| runner/(arch/[^/]*/)?guest/' <<<"$output")
	run -1 grep -ve -my-c\\b <<<"$host"
	run -1 grep -ve -my-cpp -e ' -o [^ ]* [^ ]*\.o\b' <<<"$host"
	run -1 grep -ve -my-ld -e ' -c ' <<<"$host"
	run -1 grep -e ' -my-' <<<"$guest"
}

@test "a cross build takes neither" {
	plan ARCH=riscv64 HOST_ARCH=x86_64 CC=my-cc CFLAGS=-my-c
	has riscv64-linux-gnu-gcc
	run -1 grep my-c <(grep /riscv64/ <<<"$output")
}

@test "warnings are errors only with WERROR=1" {
	plan
	lacks -Werror
	plan WERROR=1
	run -1 grep -ve -Werror <(grep -e ' -c ' <<<"$output")
}

@test "a build folder that make cannot name is refused" {
	cd "$BATS_TEST_TMPDIR"
	mkdir a
	for name in 'a b' 'a&b' 'a;b' 'a*'; do
		MAKEFLAGS='' run -2 make -C "$TOP" BUILD="$PWD/$name" clean
		has 'set BUILD to a path'
	done
	[[ -d a ]]
}
