#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# make deb, and what its packages hold. tests/deep/packages.bats installs them.
# bats file_tags=no:arm64,no:riscv64,no:ppc64le

bats_require_minimum_version 1.5.0

load lab

# Apart from the packages that the user may have built.
OUT=$BUILD/tests/deb

setup_file() {
	MAKEFLAGS='' make -s -C "$TOP" deb BUILD="${OUT#"$TOP"/}"
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	unset SERIES
	dpkg-deb -x "$OUT"/unstall_*.deb .
}

@test "neither package has a setuid bit or a setting" {
	for package in "$OUT"/unstall{,-lab}_*.deb; do
		run -0 dpkg-deb -c "$package"
		run -1 grep -E '^[^ ]*[sS]| \./etc/' <<<"$output"
	done
}

@test "the command's package has its version, its runner and its docs, and no patch" {
	[[ $(usr/bin/unstall --version) == "unstall $(dpkg-deb -f "$OUT"/unstall_*.deb Version)" ]]
	run -0 usr/bin/unstall bench --list
	[[ $output == *snapshot* ]]
	[[ -s usr/share/doc/unstall/CHANGELOG.md && -s usr/share/man/man8/unstall.8.gz ]]
	[[ -z $(find . -name '*.patch') ]]
}

@test "the lab's package has every patch of both bases" {
	dpkg-deb -x "$OUT"/unstall-lab_*.deb .
	for base in 7.3 6.12; do
		BASE=$base "$TOP/kernel/group" patches >ours
		BASE=$base usr/bin/unstall lab group patches >packaged
		run -1 grep -vF "$PWD/usr/share/unstall/" packaged
		cmp <(xargs -d '\n' cat <ours) <(xargs -d '\n' cat <packaged)
	done
}
