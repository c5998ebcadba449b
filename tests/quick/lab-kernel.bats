#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# lab/kernel, on a mock tree

load mock

kernel() {
	"$TOP/lab/kernel" x86_64 "$@"
}

build_started() {
	[[ -s builds ]]
}

@test "an image is built once, however its patches are worded" {
	mock_patch series/1.patch mm/a.c 'int a = 1;' 'int a = 2;'
	image=$(kernel patched)
	grep -q 'a = 2' "$image/Image"
	sed -i 's/Change/Alter/' series/1.patch
	[[ $(kernel patched) == "$image" && $(wc -l <builds) == 1 ]]
	grep -q 'a = 1' "$(kernel stock)/Image"
}

@test "an extra patch leaves no trace in the next build" {
	mock_patch series/1.patch mm/a.c 'int a = 1;' 'int a = 2;'
	mock_patch extra mm/huge.c 'int huge = 1;' 'int huge = 2;'
	grep -q 'huge = 2' "$(kernel patched --patch extra)/Image"
	grep -q 'huge = 1' "$(kernel patched)/Image"
	diff -r linux "$("$TOP/lab/fetch")"
}

@test "an interrupted build leaves no image, and the next one completes" {
	touch hold
	HOLD=$PWD/hold interrupt build_started "$TOP/lab/kernel" x86_64 stock
	[[ ! -e cache/images ]]
	cat linux/mm/*.c | cmp - "$(kernel stock)/Image"
}

@test "a failed build shows the error and names its log" {
	mock_patch series/1.patch mm/a.c 'int a = 1;' 'int a = nothing;'
	run -1 kernel patched
	has "'nothing' undeclared"
	has build.log
}

@test "a patch that does not apply is named" {
	mock_patch series/1.patch mm/a.c 'int a = 5;' 'int a = 2;'
	run -1 kernel patched
	has 'series/1.patch does not apply to linux-7.3.99'
}

@test "an unknown architecture or variant is misuse" {
	run -2 "$TOP/lab/kernel" vax stock
	has "unknown architecture 'vax'"
	run -2 kernel fast
}

@test "a kernel's key changes with its own and common code, and not with another architecture's" {
	local path before
	local -A changed=()

	mkdir linux/arch/{riscv,x86_other}
	for path in mm arch/{x86,riscv,x86_other}; do
		echo 'int b = 1;' >"linux/$path/b.c"
	done
	mock_patch series/1.patch mm/a.c 'int a = 1;' 'int a = 2;'
	before=$("$TOP/tests/driver/kernel-keys" x86_64)
	[[ $(sort -u <<<"$before" | wc -l) == 3 ]]

	for path in mm arch/{x86,riscv,x86_other}; do
		mock_patch series/2.patch "$path/b.c" 'int b = 1;' 'int b = 2;'
		run -0 "$TOP/tests/driver/kernel-keys" x86_64
		changed[$path]=$(grep -cvxF "$before" <<<"$output" || true)
	done
	[[ ${changed[mm]} == 3 && ${changed[arch/x86]} == 3 ]]
	[[ ${changed[arch/riscv]} == 0 && ${changed[arch/x86_other]} == 0 ]]
	[[ ! -s builds ]]
}
