#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# lab/setup and lab/qemu. tests/deep/setup.bats tries them on real systems.

load mock

# A Debian that has only make. apt's plan for an installation is in the file "plan".
mock_bare_machine() {
	mock_os debian
	mock dpkg-query <<<'echo installed make 4.3-4'
	mock sudo <<<'exec "$@"'
	mock apt-get <<-'EOF'
		cd "$BATS_TEST_TMPDIR" || exit
		case $* in
		indextargets*) ;;
		*--simulate*) cat plan ;;
		*' install '*)
			echo "$*" >>installed
			cp "$(grep -o 'sourcelist=[^ ]*' <<<"$*" | cut -d= -f2)" list
			cp "$(grep -o 'preferences=[^ ]*' <<<"$*" | cut -d= -f2)" pins
			;;
		esac
	EOF
	echo 'Inst libjansson-dev (2.14-2 Debian:12/stable [amd64])' >plan
	export MIRROR=mock:
}

@test "set-up installs what one architecture lacks, and no QEMU" {
	mock_bare_machine
	mock_emulator 10.0.2
	run -0 "$TOP/lab/setup" build x86_64
	run -0 cat installed
	row '.* install .* libjansson-dev .*'
	lacks ' make '
	lacks riscv
	lacks qemu
}

@test "set-up takes nothing from a suite that the machine does not follow" {
	mock_bare_machine
	run -0 "$TOP/lab/setup" build
	run -0 cat list
	row 'deb \[signed-by=.* mock: bookworm main'
	lacks backports
}

@test "set-up prefers the versions that go with the installed packages" {
	mock_bare_machine
	run -0 "$TOP/lab/setup" build
	[[ $(head -n 2 pins) == $'Package: src:make\nPin: version 4.3-4' ]]
}

@test "set-up refuses to upgrade or to remove a package, and names it" {
	mock_bare_machine
	echo 'Inst libssl3 [3.0.1] (3.0.2 Debian:12/stable [amd64])' >>plan
	echo 'Remv gnuplot-x11 [5.4]' >>plan
	run -1 "$TOP/lab/setup" lab
	has 'would upgrade or remove libssl3 gnuplot-x11; nothing was changed'
	row 'hint: .* sudo apt install .* libssl-dev .*'
	[[ ! -e installed ]]
}

@test "set-up leaves a machine that lacks nothing alone" {
	mock_bare_machine
	mock dpkg-query <<<"tr '\t' ' ' <'$TOP/lab/packages' | sed 's/^/installed /'"
	run -0 "$TOP/lab/setup" deep
	[[ -z $output && ! -e installed ]]
}

@test "Ubuntu is told the command that installs what it lacks" {
	mock_bare_machine
	mock_os ubuntu debian
	run -1 "$TOP/lab/setup" build
	row 'hint: run: sudo apt install --no-install-recommends gcc libc6-dev .*'
	[[ ! -e installed ]]
}

@test "RHEL is told the same in its own names" {
	mock_os rocky 'rhel centos fedora'
	# shellcheck disable=SC2016
	mock rpm <<<'[[ $3 == make || $3 == gcc ]]'
	run -1 "$TOP/lab/setup" build lab
	row 'hint: run: sudo dnf install glibc-devel glibc-static .* openssl-devel .*'
	has EPEL
	lacks '-dev '
	lacks keyring
}

@test "an unknown distribution is told what the lab needs, and goes on" {
	mock_os arch
	run -0 "$TOP/lab/setup" lab
	has 'the lab needs what Debian calls: make gcc'
}

@test "the machine's own QEMU is used if it is new enough" {
	mock_emulator 10.1.0
	[[ $("$TOP/lab/qemu" x86_64) == "$PWD/bin/qemu-system-x86_64" ]]
}

@test "with an older QEMU and no Debian archive, the error says what to install" {
	mock_emulator 7.2.0
	mock_os ubuntu debian
	run -1 "$TOP/lab/qemu" x86_64
	has 'install qemu-system-x86_64 10 or later, and put its folder first in PATH'
}
