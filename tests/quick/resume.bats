#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# What check-deep records and skips, in a mock project that has the real tests/run
# shellcheck disable=SC2016 # the mocks expand them

load cli

# script PATH: make it from the commands on standard input.
script() {
	install -D <(echo '#!/bin/bash' && cat) "$1"
}

# mock_tests FILE LINE...: a bats file. A line "TITLE[: COMMANDS]" is a test, which
# logs that it ran. Lines that begin with # or "load" stay as they are.
mock_tests() {
	local line

	mkdir -p "${1%/*}"
	for line in "${@:2}"; do
		case $line in
		'#'* | load*) echo "$line" ;;
		*)
			printf '@%s "%s" {\n' test "${line%%: *}"
			echo "echo ${line%%: *}\${LAB_ARCH:+/\$LAB_ARCH} >>../ran"
			sed -n 's/^[^:]*: //p' <<<"$line"
			echo '}'
			;;
		esac
	done >"$1"
}

setup() {
	mkdir "$BATS_TEST_TMPDIR/project"
	cd "$BATS_TEST_TMPDIR/project" || return
	mkdir -p cli docs runner kernel/7.3 tests/{deep,lab,mutants}
	(cd "$TOP" && cp -r --parents scripts lab/arch tests/{run,driver,mutants/mutants.sh} "$OLDPWD")
	touch cli/main.c docs/page.md runner/main.c kernel/{configs,7.3/1.patch} ../{ran,fetched}
	printf 'all unit:\n\t@echo make >>../built\n' >Makefile
	script lab/setup <<<'echo setup >>../built'
	script lab/fetch <<<'[[ -e ../fetched ]] && echo /linux-7.3'
	script lab/kernel <<<'echo kernel >>../built'
	script tests/driver/kernel-keys <<<'grep -v ^Subject kernel/7.3/1.patch | cksum'
	script tests/lint <<<'[[ $1 == --list ]]'
	script tests/mutants/run <<<'echo "$1" >>../ran'
	script kernel/verify <<<'echo "verify-$1" >>../ran'
	KERNELS='x86_64:stock x86_64:patched'
}

# driver [SETTING=VALUE]... ARGUMENT...: a bats inside bats must not inherit this
# one's state or its private PATH.
driver() {
	local settings=()

	while [[ $1 == *=* ]]; do
		settings+=("$1")
		shift
	done
	: >../ran
	foreground env -i PATH="${PATH//"$BATS_LIBEXEC":/}" TMPDIR="$BATS_TEST_TMPDIR" \
		UNSTALL_CACHE="$BATS_TEST_TMPDIR/cache" LAB_KERNELS="$KERNELS" "${settings[@]}" \
		tests/run "$@" 3>&-
}

ran() {
	[[ $(xargs <../ran) == "$*" ]]
}

# state_is STATE NAME [SETTING=VALUE]...: on x86_64.
state_is() {
	run driver "${@:3}" --status check-deep
	echo "$output"
	row "$1 .* $2"
}

@test "a pass is not repeated, and never counts as a test of the later run" {
	mock_tests tests/lab/a.bats one two
	run -0 driver check-deep
	ran one/x86_64 two/x86_64
	row 'current never never never - tests/lab/a.bats'
	[[ ${lines[-1]} == '2 passed, 0 failed' ]]

	run -0 driver check-deep
	ran
	row '# tests/lab/a.bats on x86_64: current, so not run now \(2 passed, 0 skipped on .*\)'
	row 'units not run now, because they are current: 1'
	[[ ${lines[-1]} == '0 passed, 0 failed' ]]

	for arguments in check 'check-deep --force' 'BASE=6.12 check-deep'; do
		mkdir -p kernel/6.12
		# shellcheck disable=SC2086
		run -0 driver $arguments
		ran one/x86_64 two/x86_64
	done
}

@test "a pass goes stale with what it tested, and with nothing else" {
	mock_tests tests/lab/a.bats 'load helper' 'one: : "$TOP/tests/lab/data"'
	mock_tests tests/deep/command.bats 'two: : "$BUILD/unstall"'
	mock_tests tests/deep/manual.bats 'three: : "$TOP/docs/page.md"'
	echo 'load inner' >tests/lab/helper.bash
	touch tests/lab/{inner.bash,data} kernel/7.3/figures
	run -0 driver check-deep

	while read -r file expected; do
		cp "$file" ../saved
		echo '# changed' >>"$file"
		run -1 driver --status check-deep
		echo "$file: $output"
		[[ $(awk '/\.bats$/ { print $1 }' <<<"$output" | xargs) == "$expected" ]]
		cp ../saved "$file"
	done <<-EOF
		kernel/7.3/1.patch    stale stale stale
		runner/main.c         stale stale stale
		scripts/common.sh     stale stale stale
		scripts/oldest.sh     current stale stale
		cli/main.c            current stale stale
		docs/page.md          current current stale
		kernel/7.3/figures    current current stale
		tests/lab/a.bats      stale current stale
		tests/lab/inner.bash  stale current stale
		tests/lab/data        stale current stale
	EOF
	echo 'Subject: reworded' >>kernel/7.3/1.patch
	state_is current tests/lab/a.bats
}

@test "another compiler's pass is not made with the last one's objects" {
	mock_tests tests/lab/a.bats one
	run -0 driver check-deep
	touch build/old.o
	run -0 driver --force check-deep
	[[ -e build/old.o ]]
	run -0 driver CC=other-cc check-deep
	[[ ! -e build/old.o ]]
}

@test "a shortened run does not stand for a full one, nor replace it" {
	mock_tests tests/deep/long.bats 'long: : "${TORTURE_SECONDS:-1800}"'
	mock_tests tests/deep/other.bats other
	run -0 driver TORTURE_SECONDS=1 check-deep
	row 'with TORTURE_SECONDS=1'
	run -0 driver check-deep
	ran long/x86_64
	run -0 driver TORTURE_SECONDS=2 check-deep
	state_is current tests/deep/long.bats
}

@test "a failure is not recorded, and takes back a pass of the same thing" {
	mock_tests tests/lab/a.bats one 'two: test ! -e ../broken'
	run -0 driver check-deep
	touch ../broken
	run -1 driver --force check-deep
	row 'never .* tests/lab/a.bats'
	[[ ${lines[-1]} == '1 passed, 1 failed' ]]
}

@test "a killed run keeps the units that it finished, and no more" {
	mock_tests tests/lab/a.bats one
	mock_tests tests/lab/b.bats two 'three: if rm ../kill; then kill -KILL 0; fi'
	touch ../kill
	run ! driver check-deep
	ran one/x86_64 two/x86_64 three/x86_64
	run -0 driver check-deep
	ran two/x86_64 three/x86_64
}

@test "a run during which the sources changed is not recorded" {
	mock_tests tests/lab/a.bats 'one: echo edited >runner/main.c'
	run -0 driver check-deep
	has 'not recorded: what it tests changed while it ran'
	row 'never .* tests/lab/a.bats'
}

@test "tests that a tag leaves out are counted, and a filtered file is not recorded" {
	mock_tests tests/lab/a.bats one '# bats test_tags=stock' two '# bats test_tags=no:arm64' three
	mock_tests tests/lab/b.bats '# bats file_tags=no:arm64' \
		'four: skip "x86_64:debug is not in LAB_KERNELS"' five
	KERNELS='x86_64:stock x86_64:patched arm64:patched'
	run -0 driver check-deep
	ran {one,two,three}/x86_64 one/arm64 {four,five}/x86_64
	row 'tests left out by tags: 3 not for the architecture, 1 in need of a stock kernel .*'
	row 'units left out by LAB_KERNELS, MUTANTS or CONFIGURATIONS: 4'
	[[ ${lines[-1]} == '5 passed, 0 failed, 1 skipped' ]]
	row 'current never never never - tests/lab/a.bats'
	row 'never - never never - tests/lab/b.bats'
}

@test "a file whose tests all skip is not shown as having passed" {
	mock_tests tests/lab/a.bats 'one: skip "it is for another base"'
	run -1 driver check-deep
	row 'skipped .* tests/lab/a.bats'
}

@test "each mutant, configuration, and test of a separate file is a unit of its own" {
	mock_tests tests/deep/a.bats '# bats file_tags=separate' one 'one more: test -e ../mended'
	for name in keep lose; do
		printf '%s\n' 'Arch: x86_64' 'File: tests/deep/a.bats' >tests/mutants/$name.patch
	done
	echo "native $(uname -m | sed s/aarch64/arm64/)" >kernel/configs
	run -1 driver MUTANTS='k*' check-deep
	ran one/x86_64 one more/x86_64 verify-native keep
	row 'current .* tests/deep/a.bats: one'
	row 'never - - - - mutant tests/mutants/lose.patch'
	row '- - - - current verify native'

	touch ../mended
	run -0 driver check-deep
	ran one more/x86_64 lose
	echo 'Expect: more' >>tests/mutants/keep.patch
	run -0 driver check-deep tests/mutants/{keep,lose}.patch
	ran keep
}

@test "the configurations can be verified alone, or some of them" {
	mock_tests tests/lab/a.bats one
	printf '%s x86_64\n' native no-kvm no-thp >kernel/configs
	run -0 driver CONFIGURATIONS='no-*' check-deep kernel/configs
	ran verify-no-kvm verify-no-thp
	row '- - - - never verify native'
	run -0 driver check-deep kernel/configs
	ran verify-native
}

@test "a configuration's pass depends on the lab's options, but not on those of lab/host" {
	mkdir lab/config
	echo 'native x86_64' >kernel/configs
	run -0 driver check-deep kernel/configs
	touch lab/config/{,x86_64-}host.config
	run -0 driver check-deep kernel/configs
	ran
	touch lab/config/common.config
	run -0 driver check-deep kernel/configs
	ran verify-native
}

@test "the table alone runs and builds nothing, and fails until all is current" {
	mock_tests tests/quick/q.bats quick
	run -1 driver --status check-deep
	[[ ${lines[-1]} == 'units: 0 current, 0 stale, 1 never run, 0 with every test skipped' ]]
	[[ ! -s ../ran && ! -e ../built && ! -e ../cache && ! -e build ]]
	run -0 driver check-deep
	run -0 driver --status check-deep
	row '- - - - current tests/quick/q.bats'
}

@test "without the Linux source, a kernel's pass is stale" {
	mock_tests tests/lab/a.bats one
	run -0 driver check-deep
	rm ../fetched
	state_is stale tests/lab/a.bats
}

@test "saved passes are current on another machine, until what they tested changes" {
	mock_tests tests/quick/q.bats quick
	mock_tests tests/lab/a.bats one
	mock_tests tests/lab/b.bats two
	run -0 driver check-deep
	echo '# changed' >>tests/lab/b.bats
	run -0 driver check-deep tests/quick/q.bats
	run -0 driver --save check-deep
	has 'passes saved in tests/passes/7.3: 2'

	rm -r ../cache
	state_is never tests/lab/a.bats
	run -0 driver --load check-deep
	run -0 driver check-deep
	ran two/x86_64

	rm -r ../cache
	echo changed >runner/main.c
	run -0 driver --load check-deep
	state_is stale tests/lab/a.bats
}

@test "saved passes are neither lost for want of the source, nor loaded if damaged" {
	mock_tests tests/lab/a.bats one
	run -1 driver --load check-deep
	has 'there is no tests/passes/7.3'
	run -0 driver check-deep
	run -0 driver --save check-deep
	rm -r ../cache ../fetched
	run -1 driver --save check-deep
	has 'run lab/fetch'
	grep -q a.bats tests/passes/7.3

	echo '<<<<<<< HEAD' >>tests/passes/7.3
	run -1 driver --load check-deep
	has 'line 2 of tests/passes/7.3 is not a pass'
	[[ ! -e ../cache ]]
}

@test "a file that does not exist, or --status for another level, is misuse" {
	run -2 driver check absent.bats
	has 'no such file: absent.bats'
	run -2 driver --status check
	has '--status is for check-deep'
	run -2 driver --save --load check-deep
	has 'exclude each other'
}
