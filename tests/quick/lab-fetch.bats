#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# lab/fetch, and what lab/compare does when it finds no Linux.
# shellcheck disable=SC2016

load mock

# An archive whose download stops halfway while the file "hold" exists. The
# file "security" holds apt's security mirror.
mock_archive() {
	local package=linux-source-${BASE:-7.3}

	mkdir -p deb/{DEBIAN,usr/src}
	printf '%s\n' "Package: $package" 'Version: 1' 'Architecture: all' \
		'Maintainer: Tester' 'Description: mock' >deb/DEBIAN/control
	tar -cJf "deb/usr/src/$package.tar.xz" linux
	dpkg-deb -b deb archive.deb >/dev/null
	mock apt-get <<-'EOF'
		here=$BATS_TEST_TMPDIR
		case $* in
		indextargets*-security*) cat "$here/security" ;;
		*' update '*) cp "$UNSTALL_CACHE/download/sources.list" "$here/list" ;;
		*--print-uris*) echo "'mock:' linux.deb 1" ;;
		*' download '*)
			[[ -e $here/archive.deb ]] || exit 100
			[[ -e linux.deb ]] && echo resumed >"$here/resumed"
			head -c 100 "$here/archive.deb" >linux.deb
			while [[ -e $here/hold ]]; do sleep 0.1; done
			cp "$here/archive.deb" linux.deb
			;;
		esac
	EOF
	echo "Package: $package" >index
	mock apt-cache <<<'cat "$BATS_TEST_TMPDIR/index"'
	unset LINUX
	export MIRROR=mock:
}

download_started() {
	[[ -s cache/download/linux.deb ]]
}

@test "any 7.3.y is fetched once, and then needs no archive" {
	mock_archive
	source=$("$TOP/lab/fetch")
	[[ $source == "$PWD"/cache/source/linux-7.3.99-* ]]
	diff -r linux "$source"
	mock apt-get <<<'exit 100'
	[[ $("$TOP/lab/fetch") == "$source" ]]
}

@test "an interrupted download is taken up again" {
	mock_archive
	touch hold
	interrupt download_started "$TOP/lab/fetch"
	rm hold
	diff -r linux "$("$TOP/lab/fetch")"
	[[ -e resumed ]]
}

# mock_update_error REASON: as apt reports a suite that it cannot get.
mock_update_error() {
	mock apt-get <<-EOF
		printf '%s\n' 'Err:2 mock: trixie-backports Release' '  $1'
		exit 100
	EOF
}

# Run lab/compare in a copy of the lab that only tells which kernel it is asked for.
compare_until_kernel() {
	mkdir -p copy
	cp -r "$TOP"/{lab,scripts} copy
	mock make <<<:
	cp bin/make copy/lab/setup
	echo 'echo "kernel for ${BASE:-7.3}" >&2; exit 9' >copy/lab/kernel
	env -u SERIES copy/lab/compare
}

@test "an archive with no 7.3 left suggests BASE= and LINUX=" {
	mock_archive
	printf 'Package: linux-source-%s\n' 7.30 7.4 >index
	run -1 "$TOP/lab/fetch"
	has 'trixie-backports no longer has Linux 7.3'
	has 'BASE=6.12'
	has 'LINUX='
}

@test "make compare then says so and goes on with 6.12, unless 7.3 was asked for" {
	unset BASE
	mock_archive
	: >index
	run -9 compare_until_kernel
	has 'no longer has Linux 7.3'
	has 'going on with Linux 6.12'
	has 'kernel for 6.12'
	lacks 'kernel for 7.3'
	BASE=7.3 run -9 compare_until_kernel
	lacks 6.12

	mock_update_error '404  Not Found'
	run -9 compare_until_kernel
	has 'has no suite trixie-backports'
	has 'kernel for 6.12'
}

@test "make compare keeps to a 7.3 that it has fetched before" {
	unset BASE
	mock_archive
	run -9 compare_until_kernel
	lacks 6.12
	: >index
	run -9 compare_until_kernel
	lacks 6.12
}

@test "a failure of the network is not taken for an archive with no 7.3" {
	unset BASE
	mock_archive
	rm archive.deb
	run -1 compare_until_kernel
	has 'cannot download linux-source-7.3'
	lacks 6.12
	mock apt-cache <<<'exit 100'
	run -1 compare_until_kernel
	has 'cannot read the index'
	for reason in 'Could not resolve mock' '503  Service Unavailable' '403  Forbidden'; do
		mock_update_error "$reason"
		run -1 compare_until_kernel
		has 'cannot get a signed index'
		lacks 6.12
	done
}

@test "a stable suite is fetched with its security updates, and backports without" {
	echo updates: >security
	mock_archive
	"$TOP/lab/fetch"
	run -1 grep security list

	mock_linux linux 6 12 999
	BASE=6.12 mock_archive
	BASE=6.12 "$TOP/lab/fetch"
	grep -q '^deb \[signed-by=.* updates: trixie-security main' list
}

@test "a fetched Linux that is older than the series is refused, then replaced" {
	export BASE=6.12
	mock_linux linux 6 12 99
	mock_archive
	run -1 "$TOP/lab/fetch"
	has 'or later, not 6.12.99'
	has 'security archive'
	[[ $(LINUX=linux "$TOP/lab/fetch") == */linux-6.12.99-* ]]

	mock_linux linux 6 12 999
	mock_archive
	[[ $("$TOP/lab/fetch") == */linux-6.12.999-* ]]
}

@test "an unsigned archive is refused" {
	mkdir -p mirror/dists/trixie-backports
	echo 'Suite: trixie-backports' >mirror/dists/trixie-backports/Release
	LINUX='' MIRROR=file:$PWD/mirror run -1 "$TOP/lab/fetch"
	has 'is not signed'
	has 'cannot get a signed index'
}

@test "LINUX= takes a tarball, named by its content" {
	tar -czf a.tar.gz linux
	cp a.tar.gz b.tar.gz
	source=$(LINUX=a.tar.gz "$TOP/lab/fetch")
	diff -r linux "$source"
	[[ $(LINUX=b.tar.gz "$TOP/lab/fetch") == "$source" ]]
}

@test "LINUX= takes a tree, and notices an edit to it" {
	before=$("$TOP/lab/fetch")
	echo 'int b;' >>linux/mm/a.c
	diff -r linux "$("$TOP/lab/fetch")"
	[[ $(<"$before/mm/a.c") == 'int a = 1;' ]]
}

@test "what git ignores in a tree is left behind" {
	git -C linux init -q
	git -C linux add -Af
	touch linux/mm/a.o
	source=$("$TOP/lab/fetch")
	[[ -e $source/mm/a.c && ! -e $source/mm/a.o && ! -e $source/.git ]]
}

@test "a wrong LINUX= is named, and nothing of it is kept" {
	mock_linux old 6 12 1
	tar -czf old.tar.gz old
	tar -czf - linux | head -c 200 >cut.tar.gz
	LINUX=old.tar.gz run -1 "$TOP/lab/fetch"
	has 'is Linux 6.12.1'
	LINUX=cut.tar.gz run -1 "$TOP/lab/fetch"
	has 'cannot unpack'
	LINUX=bin run -1 "$TOP/lab/fetch"
	has 'is not Linux source'
	LINUX=nowhere run -1 "$TOP/lab/fetch"
	has 'does not exist'
	[[ $(ls cache/source) == lock ]]
}

@test "Ubuntu is told which Linux to download and how to pass it" {
	mock_os ubuntu debian
	LINUX='' run -1 "$TOP/lab/fetch"
	has 'this is Mock ubuntu'
	has 'from kernel.org, and pass LINUX=linux-7.3.y.tar.xz'
}
