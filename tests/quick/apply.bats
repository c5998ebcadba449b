#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# kernel/apply and kernel/group, on a mock tree

load mock

apply() {
	"$TOP/kernel/apply" "$@"
}

group() {
	"$TOP/kernel/group" "$@"
}

# Three groups: "new" adds a file in a new folder, and "huge" needs "a".
mock_series() {
	mkdir series/{01-a,02-new,03-huge}
	mock_patch series/01-a/1.patch mm/a.c 'int a = 1;' 'int a = 2;'
	mock_patch series/02-new/2.patch virt/b.c '' 'int b;'
	sed -i 's|^--- a/.*|--- /dev/null|; s|^@@ -1|@@ -0,0|; /^-$/d
		s|^Subject: .*|Subject: [PATCH] Add a file, with a subject\n that is folded\n\nWhy.|' \
		series/02-new/2.patch
	mock_patch series/03-huge/3.patch mm/huge.c 'int huge = 1;' 'int huge = 2;'
	echo 'Subject: A' >series/01-a/letter
	echo 'Subject: New' >series/02-new/letter
	printf '%s\n' 'Subject: Huge' 'Needs: a' '' 'Fewer faults.' 'Needs: nothing else' \
		>series/03-huge/letter
	cp -a linux before
}

make_git() {
	git -C linux init -q
	git -C linux add -Af
	git -C linux commit -qm base
}

unchanged() {
	has 'nothing was changed'
	diff -r -x .git before linux
}

@test "a plain tree gets every patch, and one linked to it gets none" {
	mock_series
	cp -al linux linked
	run -0 apply --dry-run linux
	diff -r before linux
	run -0 apply linux
	[[ $(cat linux/mm/{a,huge}.c linux/virt/b.c | xargs) == 'int a = 2; int huge = 2; int b;' ]]
	[[ $(diff -rq before linux | wc -l) == 3 ]]
	diff -r before linked
}

@test "a git tree gets a commit for each patch, and keeps other edits" {
	mock_series
	make_git
	echo '# mine' >>linux/Kconfig
	GIT_AUTHOR_NAME=Other run -0 apply linux
	[[ $(git -C linux rev-list --count HEAD) == 4 ]]
	[[ $(git -C linux log -1 --format='%an %as %s: %b' HEAD^) == \
		'Tester 2026-01-01 Add a file, with a subject that is folded: Why.' ]]
	[[ $(git -C linux status --porcelain) == ' M Kconfig' && -s linux/virt/b.c ]]
}

@test "a patch that fails is named, and nothing changes" {
	mock_series
	echo 'int vendor;' | tee {before,linux}/mm/huge.c
	run -1 apply linux
	has '3.patch does not apply'
	has mm/huge.c
	lacks 'or later'
	unchanged
	make_git
	run -1 apply linux
	has '3.patch does not apply'
	unchanged
	[[ $(git -C linux rev-list --count HEAD) == 1 ]]
}

@test "a tree that has the series is neither patched again nor unpatched" {
	mock_series
	apply before
	apply linux
	run -1 apply linux
	has '1.patch does not apply'
	unchanged
}

@test "a full disk leaves nothing behind" {
	mock_series
	mock cp <<<'/bin/cp "$@" && [[ $* != *virt/b.c* ]]'
	run -1 apply linux
	has 'cannot write'
	unchanged
	make_git
	run -1 apply linux
	unchanged
	[[ $(git -C linux rev-list --count HEAD) == 1 ]]
}

@test "a branch that cannot move leaves the files and the index as they were" {
	mock_series
	make_git
	touch "linux/.git/$(git -C linux symbolic-ref HEAD).lock"
	run -1 apply linux
	unchanged
	[[ -z $(git -C linux status --porcelain) ]]
}

@test "a signal before the first write ends it, and leaves nothing anywhere" {
	mock_series
	mkdir tmp
	# The first sort lists the files, for a reader that cannot see it fail.
	mock sort <<-'EOF'
		if mkdir sent 2>/dev/null; then kill -s "$SIGNAL" 0; fi
		exec /usr/bin/sort "$@"
	EOF
	SIGNAL=QUIT run -131 foreground "$TOP/kernel/apply" linux
	diff -r before linux
	rm bin/sort
	mock patch <<<"kill -s \$SIGNAL 0"
	for signal in HUP INT QUIT TERM USR1 XCPU PROF IO PWR RTMIN RTMAX; do
		SIGNAL=$signal TMPDIR=$PWD/tmp run foreground "$TOP/kernel/apply" linux
		((status == 128 + $(kill -l $signal)))
		diff -r before linux
		[[ -z $(ls -A tmp) ]]
	done
}

@test "no signal leaves a tree half patched" {
	mock_series
	apply before
	mock mv <<<"$(signal_storm); exec /bin/mv \"\$@\""
	run -0 foreground "$TOP/kernel/apply" linux
	diff -r before linux
}

@test "no signal parts a git tree's files from its branch" {
	mock_series
	apply before
	make_git
	mock reference-transaction <<-EOF
		if [[ \$1 == prepared ]]; then kill -INT 0; else $(signal_storm); fi
	EOF
	git -C linux config core.hooksPath "$PWD/bin"
	run -0 foreground "$TOP/kernel/apply" linux
	diff -r -x .git before linux
	git -C linux diff-index --quiet HEAD
	[[ $(git -C linux rev-list --count HEAD) == 4 ]]
}

@test "the tree, the series and TMPDIR may have any name" {
	mock_series
	mkdir "$ODD_NAME"
	cp -a linux "$ODD_NAME/plain"
	make_git
	mv linux series "$ODD_NAME"
	export TMPDIR=$PWD/$ODD_NAME
	export SERIES=$TMPDIR/series
	for tree in "$ODD_NAME"/{plain,linux}; do
		run -0 apply --groups huge,new "$tree"
		[[ $(cat "$tree"/mm/{a,huge}.c "$tree/virt/b.c" | xargs) == 'int a = 2; int huge = 2; int b;' ]]
	done
	[[ -z $(git -C "$ODD_NAME/linux" status --porcelain) ]]
}

@test "uncommitted edits to a patched file need --no-commit" {
	mock_series
	echo 'int a = 0;' >linux/mm/a.c
	make_git
	cp before/mm/a.c linux/mm
	run -1 apply linux
	has 'mm/a.c is not as it was committed'
	unchanged
	run -0 apply --no-commit linux
	[[ $(git -C linux rev-list --count HEAD) == 1 && $(<linux/mm/a.c) == 'int a = 2;' ]]
}

@test "a group brings its prerequisites, and no more" {
	mock_series
	run -0 apply --groups huge linux
	[[ $(<linux/mm/a.c) == 'int a = 2;' && ! -e linux/virt ]]
	mock_linux lts 6 12 999
	run -0 apply --groups=new lts
	[[ -e lts/virt/b.c ]]
}

# 7.3.5, 6.12.119 and 6.12.122 each lack one of the fixes in docs/safety.md.
@test "a tree without the stable fixes is refused, although the patches would apply" {
	mock_series
	for version in 7.3.0 7.3.5 7.3.10 6.12.1 6.12.119 6.12.122; do
		rm -r linux before
		# shellcheck disable=SC2086 # three numbers
		mock_linux linux ${version//./ }
		cp -a linux before
		for option in --dry-run --groups=a --no-commit; do
			run -1 apply $option linux
			has "or later, not $version"
			unchanged
		done
	done
	mock_linux linux 7 3 11
	mock_linux lts 6 12 123
	run -0 apply linux
	run -0 apply lts
}

@test "a wrong tree or group is named" {
	mock_series
	mock_linux old 6 1 0
	run -1 apply old
	has 'is Linux 6.1.0, for which there is no series'
	run -1 apply nowhere
	has 'is not Linux source'
	run -2 apply --groups a,odd linux
	has "no group 'odd'"
	run -2 apply --groups '' linux
	run -2 apply
	diff -r before linux
}

@test "a group with no letter, or one that needs what is not there, is an error" {
	mock_series
	sed -i 's/^Needs: a$/Needs: odd/' series/03-huge/letter
	run -1 group patches huge
	has "huge needs 'odd', which is not a group"
	rm series/02-new/letter
	run -1 group list
	has '02-new has no file named letter'
}

@test "a letter has its text, prerequisites, figures and subjects" {
	mock_series
	echo 'Faults: 7 → 3' >series/03-huge/figures
	run -0 group letter huge
	row 'Subject: \[PATCH 7.3 0/1\] Huge'
	row 'Fewer faults.'
	has 'on top of the groups a.'
	row 'Faults: 7 → 3'
	run -0 group letter new
	has 'There are no figures'
	row 'Add a file, with a subject that is folded'
}
