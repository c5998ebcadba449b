#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The two Debian packages, on a Debian 12 of their own. Each test goes on from the last.
# tests/lab/deb.bats looks at what they hold.
# bats file_tags=no:arm64,no:riscv64,no:ppc64le

bats_require_minimum_version 1.5.0

load ../lab/lab
load root

export ROOT=$BUILD/tests/packages/root
# The last release that was one package.
SINGLE_PACKAGE=60c36fd
APT='apt-get -qqy --no-install-recommends'

setup_file() {
	"$TOP/dist/deb"
	make_root "$ROOT" lintian
	as_root cp "$BUILD"/unstall{,-lab}_*.deb "$ROOT/srv"
	as root 'apt-get -qq update'
}

teardown_file() {
	remove_root "$ROOT"
}

# Print our files, and those that dpkg does not find as it installed them.
list_files() {
	as root 'find / -xdev -path "*unstall*" ! -path "/srv/*" ! -path "/mnt/*" ! -type d | sort
		dpkg --verify | grep unstall || true'
}

@test "both are lintian-clean" {
	as root 'lintian --allow-root --fail-on error,warning /srv/unstall{,-lab}_*.deb'
}

@test "the command works alone, and names the package that has the lab" {
	as root "$APT install /srv/unstall_*.deb"
	as nobody 'unstall bench --list' | grep -q ^snapshot
	run -1 as nobody 'unstall lab compare'
	[[ $output == *'install the package unstall-lab'* ]]
}

@test "the lab works for any user, and a purge leaves nothing" {
	as root "$APT install /srv/unstall-lab_*.deb"
	as nobody 'unstall lab group patches | xargs cat >/dev/null'
	list_files >"$BATS_FILE_TMPDIR/fresh"
	as root "$APT purge unstall unstall-lab"
	[[ -z $(list_files) ]]
}

@test "an upgrade from the single package gives what a fresh installation does" {
	git -C "$TOP" cat-file -e $SINGLE_PACKAGE ||
		fail "this clone lacks commit $SINGLE_PACKAGE; run git fetch --unshallow"
	# It is built in there, because it needs a library that the lab no longer installs.
	git -C "$TOP" archive --prefix=old/ $SINGLE_PACKAGE | as_root tar -C "$ROOT/mnt" -xf -
	as root "cd /mnt/old; $APT build-dep ./; dpkg-buildpackage -b --no-sign"

	for upgrade in "$APT install /srv/*.deb" 'dpkg -i /srv/unstall_*.deb /srv/unstall-lab_*.deb' \
		"$APT install /srv/unstall_*.deb; $APT install /srv/unstall-lab_*.deb"; do
		as root "$APT install /mnt/unstall_*.deb; $upgrade"
		list_files | diff "$BATS_FILE_TMPDIR/fresh" -
		as nobody 'unstall lab group list'
		as root "$APT purge unstall unstall-lab"
	done
}
