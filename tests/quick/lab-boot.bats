#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# How lab/boot judges a console, with a script in QEMU's place

load mock

# boot THEN LINE...: the console shows the lines, and then QEMU does THEN.
boot() {
	printf '%s\r\n' "${@:2}" >console
	mock_emulator 10.0.2 "echo \$\$ >pid; cat console; $1"
	mkdir -p image
	touch image/Image
	LAB_GRACE_SECONDS=1 "$TOP/lab/boot" --kernel ./image --no-runner \
		--timeout "${TIMEOUT:-600}" --out out -- true
}

hang='exec sleep 3600'
command=('@lab start 1' '@lab status 1 0 0 0')

@test "output arrives byte for byte, apart from the kernel's log" {
	run -0 boot "$hang" '@lab start 1' '@lab out 1  a\x0a' 'kvm: hello' \
		'[    1.000000] @lab out 1 \x00\x5cn%s' '@lab err 1 WARNING: mine' \
		'@lab status 1 7 8 13' '@lab verdict 0'
	printf ' a\n\0\\n%%s' | cmp - out/1.out
	[[ $(<out/1.err) == 'WARNING: mine' && $(<out/1.log) == 'kvm: hello' ]]
	[[ $(<out/1.status) == 7 && $(<out/verdict) == ok ]]
	gone "$(<pid)"
}

@test "a kernel warning fails the run and names the console log" {
	run -1 boot "$hang" "${command[@]}" 'WARNING: mm/a.c:1 at f' '@lab verdict 0'
	has 'kernel warning: WARNING: mm/a.c:1 at f; see out/console.log'
	[[ $(<out/verdict) == warning ]]
}

@test "any taint but KUnit's fails the run" {
	run -0 boot "$hang" "${command[@]}" '@lab verdict 262144'
	run -1 boot "$hang" "${command[@]}" '@lab verdict 262656'
	has 'tainted (512)'
}

@test "a panic ends the run without waiting for the timeout" {
	run -1 boot "$hang" '@lab start 1' 'Kernel panic - not syncing: test'
	[[ $(<out/verdict) == panic ]]
	gone "$(<pid)"
}

@test "a timeout is told from a warning, and leaves no QEMU behind" {
	TIMEOUT=1 run -3 boot "$hang" '@lab start 1'
	has 'timeout after 1 s'
	has out/console.log
	[[ $(<out/verdict) == timeout && ! -e out/1.status ]]
	gone "$(<pid)"
}

@test "a warning is still the verdict if the kernel hangs after it" {
	TIMEOUT=1 run -1 boot "$hang" 'BUG: sleeping function called'
}

@test "a missing verdict fails the run, even after a good one" {
	run -0 boot exit "${command[@]}" '@lab verdict 0'
	run -3 boot exit "${command[@]}"
	has 'without a verdict; see out/console.log'
	[[ $(<out/verdict) == missing ]]
}

@test "an emulator that is killed fails the run, which names its status" {
	run -3 boot 'kill -KILL $$' "${command[@]}"
	has 'ended with status 137 and without a verdict'
}

@test "lost output or a command that never ran fails the run" {
	run -3 boot exit '@lab start 1' '@lab status 1 0 5 0' '@lab verdict 0'
	has 'was lost'
	run -3 boot exit '@lab verdict 0'
	has 'no status'
}

# A QEMU that lists its arguments in the file "arguments".
mock_recorder() {
	mock_emulator 10.0.2 "printf '%s\n' \"\$@\" >'$PWD/arguments'; ${1-}"
	mock_patch series/1.patch mm/a.c 'int a = 1;' 'int a = 2;'
}

# argument OPTION: the value that QEMU got for it.
argument() {
	grep -A 1 -x -e "$1" arguments | sed -n 2p
}

@test "a dry run boots nothing, and its command works when pasted in another folder" {
	mock_recorder
	mkdir "$ODD_NAME" out
	touch "$ODD_NAME/Image" out/verdict
	run -0 --separate-stderr "$TOP/lab/boot" --dry-run --kernel "./$ODD_NAME" --no-runner \
		--out out --append "a='b c' \$HOME" -- 'cat /proc/version'
	[[ ${#lines[@]} == 1 && ! -e arguments && -e out/verdict ]]

	(cd / && bash -c "$output")
	[[ $(argument -kernel) == "$PWD/$ODD_NAME/Image" ]]
	[[ $(argument -append) == *" a='b c' \$HOME" ]]
	cpio --quiet -i --to-stdout lab/commands <"$(argument -initrd)" |
		cmp - <(printf 'cat /proc/version\0')
}

@test "a dry run builds no kernel, and says how to" {
	mock_recorder
	run -0 --separate-stderr "$TOP/lab/boot" --dry-run --no-runner --out out
	[[ ! -s builds ]]
	has 'the kernel is not built yet; first run lab/kernel x86_64 patched'
	bash -c "$output"
	[[ $(argument -kernel) == "$("$TOP/lab/kernel" x86_64 patched)/Image" ]]
}

@test "--gdb stops the host at a private socket, and names the vmlinux of that very image" {
	printf '%s\n' "${command[@]}" '@lab verdict 0' >console
	# shellcheck disable=SC2016
	mock_recorder 'stage=$(dirname "$(grep /initramfs arguments)")
		stat -c %a "$stage" >mode; cp "$stage/vmlinux" .; cat console'
	image=$("$TOP/lab/kernel" x86_64 patched)
	mock_patch extra mm/huge.c 'int huge = 1;' 'int huge = 2;'
	"$TOP/lab/kernel" x86_64 patched --patch extra

	run -0 "$TOP/lab/boot" --gdb --no-runner --out out -- true
	stage=$(dirname "$(argument -initrd)")
	row "gdb(-multiarch)? $stage/vmlinux -ex 'target remote $stage/gdb'"
	[[ $(argument -chardev) == "socket,id=gdb,path=$stage/gdb,"* && $(<mode) == 700 ]]
	grep -qx -e -S arguments
	cmp vmlinux "$image/Image"
}

@test "--gdb waits even after a panic, and says when there is no vmlinux" {
	mkdir image
	touch image/Image
	mock_recorder 'echo "Kernel panic - not syncing: test"; sleep 5; touch waited'
	run -1 "$TOP/lab/boot" --gdb --kernel ./image --no-runner --out out
	[[ -e waited ]]
	has 'image has no vmlinux, so gdb will know no symbols'
	row "gdb(-multiarch)? -ex 'target remote .*/gdb'"
}

@test "--gdb is refused under Bochs, and with a timeout" {
	run -2 "$TOP/lab/boot" --gdb --cpu intel -- true
	has 'runs under Bochs, which Debian builds without a gdb stub'
	run -2 "$TOP/lab/boot" --gdb --timeout 10 -- true
	has 'a host under --gdb has no timeout'
}

@test "bad options are misuse" {
	for options in '--memory lots' '--cpus 0' '--icount --cpus 2' --fast \
		'--arch vax' '--arch riscv64 --numa' '--add nowhere' '--kernel fast' \
		'--cpu pkvm' '--cpu intel --arch arm64' '--cpu intel --numa' \
		'--cpu intel --icount' '--cpu intel --memory 3G'; do
		# shellcheck disable=SC2086
		run -2 "$TOP/lab/boot" $options -- true
	done
	run -2 "$TOP/lab/boot"
	has 'no commands'
}
