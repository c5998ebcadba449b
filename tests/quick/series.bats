#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# kernel/series, on a mock tree

load mock

series() {
	"$TOP/kernel/series" "$@"
}

applied() {
	mock_patch series/0001-old.patch mm/a.c 'int a = 1;' 'int a = 2;'
	series apply
}

commit_new_file() {
	echo 'int b;' >tree/mm/b.c
	git -C tree add -A
	git -C tree commit -qm 'Add b'
}

@test "apply puts the patches over a base that holds all of the source" {
	applied
	[[ $(git -C tree show base:mm/a.c) == 'int a = 1;' ]]
	[[ $(git -C tree log --format=%s base..) == 'Change mm/a.c' ]]
	diff -r linux "$("$TOP/lab/fetch")"
}

@test "export replaces the patches, new files included, and keeps the rest" {
	applied
	echo hello >series/0000-cover-letter.patch
	commit_new_file
	series export
	[[ $(cd series && echo *) == '0000-cover-letter.patch 0001-Change-mm-a.c.patch 0002-Add-b.patch' ]]
	grep -qx '+int b;' series/0002-Add-b.patch
}

@test "export, apply and export again give the same bytes" {
	applied
	commit_new_file
	series export
	cp -r series first
	rm -rf tree
	series apply
	series export
	diff -r first series
}

grouped() {
	mkdir series/{01-first,02-last}
	mock_patch series/01-first/0001-a.patch mm/a.c 'int a = 1;' 'int a = 2;'
	mock_patch series/02-last/0002-b.patch mm/huge.c 'int huge = 1;' 'int huge = 2;'
	echo 'Subject: Last' >series/02-last/letter
	series apply
}

open_group() {
	git -C tree commit -q --allow-empty -m "group: $1"
}

@test "groups survive apply and export, and their letters follow them" {
	grouped
	[[ $(git -C tree log --reverse --format=%s base.. | paste -sd,) == \
		'group: first,Change mm/a.c,group: last,Change mm/huge.c' ]]
	last=$(git -C tree rev-parse HEAD)
	git -C tree reset -q --hard HEAD~2
	open_group middle
	commit_new_file
	open_group last
	git -C tree cherry-pick "$last"
	series export
	[[ $(cd series && echo */*) == "$(echo 01-first/0001-Change-mm-a.c.patch \
		02-middle/0002-Add-b.patch 03-last/{0003-Change-mm-huge.c.patch,letter})" ]]
}

@test "export refuses a group that is lost, doubled, badly named or not empty" {
	grouped
	cp -r series before
	open_group first
	run -1 series export
	has 'the group first is opened twice'
	git -C tree commit -q --amend --allow-empty -m 'group: ../up'
	run -1 series export
	has "'../up' cannot name a group"
	echo 'int a = 3;' >tree/mm/a.c
	git -C tree commit -qa --amend -m 'group: full'
	run -1 series export
	has "'group: full' is not empty"
	git -C tree reset -q --hard HEAD~3
	run -1 series export
	has "no commit 'group: last'"
	diff -r before series
}

@test "apply refuses to lose edits or commits that were never exported" {
	applied
	touch tree/mm/b.c
	run -1 series apply
	has 'uncommitted changes'
	commit_new_file
	run -1 series apply
	has 'never exported'
	[[ -s tree/mm/b.c ]]
	series export
	series apply
}

@test "apply follows patches that changed since the last time" {
	applied
	sed -i 's/a = 2/a = 3/' series/0001-old.patch
	series apply
	[[ $(<tree/mm/a.c) == 'int a = 3;' ]]
}

@test "an export that fails leaves the patches as they were" {
	applied
	git -C tree reset -q --hard base
	run -1 series export
	has 'no commits over base'
	[[ $(ls -A series) == 0001-old.patch ]]
	rm -rf tree/.git
	run -1 series export
	has "not a git tree with a tag 'base'"
}

verify() {
	[[ -e configs ]] || printf '%s\n' 'x86_64 x86_64' \
		'no-thp x86_64 TRANSPARENT_HUGEPAGE=n' 'module x86_64 MODULES=y KVM=m' >configs
	CONFIGS=$PWD/configs series verify "$@"
}

@test "no signal loses the patches while they are being replaced" {
	applied
	commit_new_file
	mock mv <<<"$(signal_storm); exec /bin/mv \"\$@\""
	run -0 foreground "$TOP/kernel/series" export
	[[ $(cd series && echo *) == '0001-Change-mm-a.c.patch 0002-Add-b.patch' ]]
}

@test "the tree and the series may have any name" {
	mkdir "$ODD_NAME"
	mock_patch series/1.patch mm/a.c 'int a = 1;' 'int a = 2;'
	mv series "$ODD_NAME"
	export SERIES=$PWD/$ODD_NAME/series TREE=$PWD/$ODD_NAME/tree
	series apply
	series export
	[[ $(ls "$SERIES") == 0001-Change-mm-a.c.patch ]]
}

@test "verify finds a patch that builds only with the next one" {
	mock_patch series/1.patch mm/a.c 'int a = 1;' 'int a = later;'
	mock_patch series/2.patch mm/a.c 'int a = later;' 'int a = 2;'
	run -1 verify
	row 'FAIL x86_64: 1.patch'
	row '4 passed, 1 failed'
}

@test "verify finds code that needs an option, and skips files configured out" {
	mock_patch series/1.patch mm/huge.c 'int huge = 1;' \
		'int y, *huge = &CONFIG_TRANSPARENT_HUGEPAGE;'
	run -0 verify
	lacks note:
	mock_patch series/2.patch mm/a.c 'int a = 1;' \
		'int y, *a = &CONFIG_TRANSPARENT_HUGEPAGE;'
	run -1 verify --whole
	row 'FAIL no-thp: the whole series'
	row '2 passed, 1 failed'
}

@test "verify names a file that no configuration compiles" {
	echo 'int b;' >linux/mm/b.c
	mock_patch series/1.patch mm/b.c 'int b;' 'int c;'
	run -0 verify
	row 'note: not compiled .*: mm/b.c'
}

@test "verify builds nothing twice, and links modules only with --full" {
	mock_patch series/1.patch mm/a.c 'int a = 1;' 'int a = 2;'
	verify module
	verify module
	[[ $(xargs <builds) == 'mm/a.o arch/x86/kvm/' ]]
	verify --full module
	[[ $(tail -n 2 builds | xargs) == 'vmlinux modules' ]]
}

# mock_clang VERSION: as if it were installed, so that lab/setup installs nothing.
mock_clang() {
	mock clang-19 <<<"echo clang version $1"
	mock dpkg-query <<-EOF
		/usr/bin/dpkg-query "\$@"
		printf 'installed %s \n' {clang,lld,llvm}-19
	EOF
}

@test "verify builds loongarch alone with LLVM, and again when that changes" {
	mock_patch series/1.patch mm/a.c 'int a = 1;' 'int a = 2;'
	mkdir linux/arch/loongarch
	touch linux/arch/loongarch/Kbuild
	# shellcheck disable=SC2016 # make expands it
	printf '%s\n' 'arch/x86/kvm/ arch/loongarch/kvm/:' \
		'>echo $(ARCH) LLVM=$(LLVM) >>$(BUILDS)' >>linux/Makefile
	printf '%s\n' 'loongarch loongarch' 'x86_64 x86_64' >configs
	mock_clang 19.1.0
	verify --whole
	verify --whole
	mock_clang 19.1.7
	verify --whole
	[[ $(grep LLVM builds | xargs) == 'loongarch LLVM=-19 x86_64 LLVM= loongarch LLVM=-19' ]]
	mock clang-19 <<<'exit 127'
	run -1 verify --whole
	has 'cannot run clang-19'
}

@test "verify fails on an option that was dropped or an architecture left out" {
	mock_patch series/1.patch mm/a.c 'int a = 1;' 'int a = 2;'
	mkdir linux/arch/vax
	echo 'int v;' >linux/arch/vax/kvm.c
	mock_patch series/2.patch arch/vax/kvm.c 'int v;' 'int w;'
	echo 'odd x86_64 IMPOSSIBLE=y' >configs
	run -1 verify
	has 'Kconfig dropped: CONFIG_IMPOSSIBLE=y'
	has 'no configuration builds arch/vax'
}
