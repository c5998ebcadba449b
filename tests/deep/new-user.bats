#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# A new user follows the README on a fresh Debian 12, which borrows only this
# machine's kernel images. Each test goes on from the last.
# bats file_tags=no:arm64,no:riscv64,no:ppc64le

bats_require_minimum_version 1.5.0

load ../lab/lab
load root

export ROOT=$BUILD/tests/new-user/root

# Alice may use sudo, and Bob may not.
setup_file() {
	local images=() variant

	for variant in stock patched; do
		images+=("$("$TOP/lab/kernel" x86_64 $variant)")
	done
	make_root "$ROOT" sudo
	add_alice
	as_root cp -r "${images[@]}" "$ROOT/mnt"
	as root 'useradd -m bob; chmod -R a+rX /mnt'
	as alice 'mkdir -p .cache/unstall; cp -r /mnt .cache/unstall/images'
}

teardown_file() {
	remove_root "$ROOT"
}

# compared FOLDER: the table shows the gain, and the results are there.
compared() {
	echo "$output"
	[[ $status == 0 ]]
	grep -E '^Read faults/page after release, anon +1(\.0+)?( ±[0-9]+%)? +0 ' <<<"$output"
	as_root test -s "$ROOT/$1/latency.svg"
	as_root cat "$ROOT/$1"/{stock,patched}.json | jq -es 'length == 2'
}

@test "make deb needs nothing but make and sudo, in a folder of any name" {
	as alice 'mv unstall "R&D s"; cd "R&D s"; make deb; cp build/unstall{,-lab}_*.deb /tmp
		cd; mv "R&D s" unstall'
}

@test "without sudo, the lab names what is missing and the command for root" {
	as alice 'sudo apt-get -qqy install --no-install-recommends /tmp/unstall{,-lab}_*.deb'
	run -1 as bob 'unstall lab compare'
	[[ $output == *bison*'as root, run unstall lab setup --no-qemu build lab x86_64'* ]]
	# shellcheck disable=SC2016
	run -1 as root 'mv /usr/bin/sudo /; su -l bob -c "unstall lab compare" || s=$?
		mv /sudo /usr/bin; exit $s'
	[[ $output == *'there is no sudo'*bison*'as root, run unstall lab setup'* ]]
	[[ -z $(as root 'find /etc -name "*unstall*"') ]]
}

@test "make compare needs nothing but make and sudo" {
	run as alice 'cd unstall; make compare'
	compared home/alice/unstall/build/compare/x86_64
}

@test "the packages compare for a user without sudo, with the checkout deleted" {
	as root 'rm -r /home/alice/unstall; mv /home/alice/.cache /home/bob
		chown -R bob: /home/bob'
	run as bob 'cd /; unstall lab compare'
	compared home/bob/.local/state/unstall/compare/x86_64
}

@test "so does make install" {
	as alice 'sudo apt-get -qqy purge unstall unstall-lab
		git clone -q /srv/unstall.git unstall
		cd unstall; make -j2 && sudo make install; cd; rm -rf unstall'
	[[ ! -e $ROOT/usr/share/unstall ]]
	run as bob 'rm -r .local/state/unstall/compare; cd /; unstall lab compare'
	compared home/bob/.local/state/unstall/compare/x86_64
}
