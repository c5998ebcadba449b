#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# A new user follows the README on a fresh Debian 12 and on a fresh Debian 13. They
# borrow only this machine's kernel images, and the one with another compiler
# builds its own. Each test goes on from the last.
# bats file_tags=no:arm64,no:riscv64,no:ppc64le
# shellcheck disable=SC2030,SC2031 # run sets $output in the step that reads it

bats_require_minimum_version 1.5.0

load ../lab/lab
load root

# on_both STEP: call it for each system, with $SUITE and $ROOT set.
on_both() {
	local SUITE ROOT

	for SUITE in bookworm trixie; do
		ROOT=$LAB_LOGS/new-user/$SUITE
		echo "on $SUITE:"
		"$1"
	done
}

# Alice may use sudo, and Bob may not.
install_system() {
	local images=() variant

	for variant in stock patched; do
		images+=("$("$TOP/lab/kernel" x86_64 $variant)")
	done
	make_root "$ROOT" sudo
	add_security_archive "$SUITE"
	add_alice
	as_root cp -r "${images[@]}" "$ROOT/mnt"
	as root 'useradd -m bob; chmod -R a+rX /mnt'
	as alice 'mkdir -p .cache/unstall; cp -r /mnt .cache/unstall/images'
	if [[ -n ${BASE-} ]]; then
		as root "echo export BASE=$BASE >/etc/profile.d/base.sh"
	fi
}

remove_system() {
	remove_root "$ROOT"
}

setup_file() {
	on_both install_system
}

teardown_file() {
	on_both remove_system
}

# compared FOLDER: the table shows the gain, and the results are under that folder.
compared() {
	local results=$ROOT/$1/compare/x86_64${LAB_LOGS##*/tests}

	echo "$output"
	[[ $status == 0 && $output != *warning:* ]]
	# A label may go on below its row.
	[[ $(grep -cE '^Read faults/page after.*  1(\.0+)?( ±[0-9]+%)? +0 ' <<<"$output") == 7 ]]
	as_root test -s "$results/latency.svg"
	as_root cat "$results"/{stock,patched}.json | jq -es 'length == 2'
}

make_packages() {
	as alice 'mv unstall "R&D s"; cd "R&D s"; make deb; cp build/unstall{,-lab}_*.deb /tmp
		cd; mv "R&D s" unstall'
}

@test "make deb needs nothing but make and sudo, in a folder of any name" {
	on_both make_packages
}

check_host() {
	as alice 'sudo apt-get -qqy install --no-install-recommends /tmp/unstall{,-lab}_*.deb'
	run -3 as alice 'unstall check'
	[[ $output == *'cannot read /sys/module'*'0 exposed, 0 fixed'* ]]
}

@test "the packages install, and check says that it cannot tell without /sys" {
	on_both check_host
}

ask_for_root() {
	run -1 as bob 'unstall lab compare'
	[[ $output == *bison*'as root, run unstall lab setup --no-qemu build lab x86_64'* ]]
	# shellcheck disable=SC2016
	run -1 as root 'mv /usr/bin/sudo /; su -l bob -c "unstall lab compare" || s=$?
		mv /sudo /usr/bin; exit $s'
	[[ $output == *'there is no sudo'*bison*'as root, run unstall lab setup'* ]]
	[[ -z $(as root 'find /etc -name "*unstall*"') ]]
}

@test "without sudo, the lab names what is missing and the command for root" {
	on_both ask_for_root
}

compare_in_checkout() {
	run as alice 'cd unstall; make compare'
	compared home/alice/unstall/build
}

@test "make compare needs nothing but make and sudo" {
	on_both compare_in_checkout
}

lint_checkout() {
	as alice 'cd unstall; tests/lint format tidy shell'
}

@test "the linters that make check runs find nothing, in either system's version" {
	on_both lint_checkout
}

compare_from_packages() {
	as root 'rm -r /home/alice/unstall; mv /home/alice/.cache /home/bob
		chown -R bob: /home/bob'
	run as bob 'cd /; unstall lab compare'
	compared home/bob/.local/state/unstall
}

@test "the packages compare for a user without sudo, with the checkout deleted" {
	on_both compare_from_packages
}

compare_after_make_install() {
	as alice 'sudo apt-get -qqy purge unstall unstall-lab
		git clone -q /srv/unstall.git unstall
		cd unstall; lab/setup build && make && sudo make install; cd; rm -rf unstall'
	[[ ! -e $ROOT/usr/share/unstall ]]
	run as bob 'rm -r .local/state/unstall/compare; cd /; unstall lab compare'
	compared home/bob/.local/state/unstall
}

@test "so does make install" {
	on_both compare_after_make_install
}
