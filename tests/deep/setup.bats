#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# lab/setup, lab/qemu and lab/fetch on real systems. Each test goes on from the last.
# bats file_tags=no:arm64,no:riscv64,no:ppc64le

bats_require_minimum_version 1.5.0

load ../lab/lab
load root

export ROOT=$BUILD/tests/setup/root

teardown_file() {
	remove_root "$ROOT"
}

installed() {
	as root 'dpkg-query --show' | LC_ALL=C sort
}

apt_settings() {
	as root 'find /etc/apt -type f | sort | xargs sha256sum'
}

qemu_version() {
	as alice "cd unstall; ${1:-qemu-system-x86_64} --version" | sed -n 's/.* version //p'
}

@test "on a Debian 12 host with QEMU 7.2, set-up only adds packages" {
	local packages settings

	make_root "$ROOT" sudo,qemu-system-x86
	add_alice
	packages=$(installed) settings=$(apt_settings)
	as alice 'cd unstall; lab/setup build lab x86_64'
	run -0 env LC_ALL=C comm -23 - <(installed) <<<"$packages"
	[[ -z $output ]] || fail "changed: $output"
	[[ $(apt_settings) == "$settings" ]]
	[[ $(qemu_version) == 7.2.* ]]
	# shellcheck disable=SC2016
	[[ $(qemu_version '$(lab/qemu x86_64)') == 10.* ]]
}

@test "the changelog's step brings back the QEMU that an earlier release replaced" {
	local list=/etc/apt/sources.list.d/backports.list

	as root "echo 'deb $(in_lab debian_mirror) bookworm-backports main' >$list
		apt-get -qq update
		apt-get -qqy install --no-install-recommends -t bookworm-backports \
			qemu-system-x86 qemu-system-riscv
		rm $list
		echo 'APT::Get::Assume-Yes \"true\";' >/etc/apt/apt.conf.d/yes"
	[[ $(qemu_version) == 10.* ]]
	as alice "$(code_block CHANGELOG.md 'If the lab upgraded your QEMU')"
	[[ $(qemu_version) == 7.2.* ]]
	[[ $(installed) != *~bpo* ]]
}

@test "on Debian 13, set-up gives a lab that builds and has a QEMU" {
	SUITE=trixie make_root "$ROOT" sudo
	add_alice
	as alice 'cd unstall; lab/setup build lab x86_64; make -s -j2 WERROR=1; build/unstall --version'
	# shellcheck disable=SC2016
	[[ $(qemu_version '$(lab/qemu x86_64)') == 10.* ]]
}

@test "on Debian 13, lab/fetch gets a Linux that takes the series" {
	add_security_archive trixie
	as alice "cd unstall; export BASE=${BASE:-7.3}; cp -al \$(lab/fetch) ~/linux; kernel/apply ~/linux"
	as alice 'grep -q keep_on_upgrade linux/mm/mmu_notifier.c'
}
