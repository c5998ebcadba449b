# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# A Linux tree of a few lines and a cache of its own, for the tests of the lab's
# scripts.

load cli

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	unset LAB_KERNELS MIRROR
	export UNSTALL_CACHE=$PWD/cache SERIES=$PWD/series TREE=$PWD/tree
	export LINUX=$PWD/linux BUILDS=$PWD/builds PATH=$PWD/bin:$PATH
	export GIT_CONFIG_GLOBAL=/dev/null
	export GIT_{AUTHOR,COMMITTER}_{NAME=Tester,EMAIL=tester@localhost}
	mkdir bin series
	touch builds
	mock_linux linux 7 3 99
}

# mock NAME: put the script on standard input in the place of a program.
mock() {
	{ echo '#!/bin/bash' && cat; } >"bin/$1"
	chmod +x "bin/$1"
}

# mock_emulator VERSION [COMMANDS]: the machine's own QEMU.
mock_emulator() {
	mock qemu-system-x86_64 <<-EOF
		if [[ \$1 == --version ]]; then
			exec echo QEMU emulator version $1
		fi
		${2-}
	EOF
}

# mock_os ID [ID_LIKE]: the distribution that the scripts take this to be.
mock_os() {
	export OS_RELEASE=$PWD/os-release
	printf '%s\n' "ID=$1" "ID_LIKE=\"${2-}\"" "PRETTY_NAME=\"Mock $1\"" \
		VERSION_CODENAME=bookworm >"$OS_RELEASE"
}

# mock_linux DIR VERSION PATCHLEVEL SUBLEVEL. Its image is its sources in a row.
# It logs what it builds in $BUILDS, and stops halfway while $HOLD exists.
mock_linux() {
	mkdir -p "$1"/{mm,arch/x86}
	touch "$1"/{Kconfig,arch/x86/Kbuild}
	printf '*.o\n/*\n' >"$1/.gitignore"
	echo 'int a = 1;' >"$1/mm/a.c"
	echo 'int huge = 1;' >"$1/mm/huge.c"
	cat >"$1/mm/Makefile" <<-'EOF'
		obj-y += a.o
		obj-$(CONFIG_TRANSPARENT_HUGEPAGE) += huge.o
	EOF
	printf 'VERSION = %s\nPATCHLEVEL = %s\nSUBLEVEL = %s\n' "${@:2}" >"$1/Makefile"
	cat >>"$1/Makefile" <<-'EOF'
		.RECIPEPREFIX = >
		allnoconfig:
		>mkdir -p $(O)/arch/x86/boot $(O)/include/config
		>grep -v -e =n$$ -e IMPOSSIBLE $(KCONFIG_ALLCONFIG) >$(O)/.config
		bzImage:
		>echo $@ >>$(BUILDS)
		>cat mm/a.c >$(O)/arch/x86/boot/$@
		>while [ -e "$(HOLD)" ]; do sleep 0.1; done
		>$(CC) -fsyntax-only mm/*.c
		>cat mm/*.c >$(O)/arch/x86/boot/$@
		>cat mm/*.c >$(O)/vmlinux
		>touch $(O)/System.map $(O)/include/config/kernel.release
		%.o: %.c
		>echo $@ >>$(BUILDS)
		>$(CC) -fsyntax-only $$(sed -n 's/^CONFIG_/-D&/p' $(O)/.config) $<
		vmlinux modules arch/x86/kvm/:
		>echo $@ >>$(BUILDS)
	EOF
}

# mock_patch FILE PATH OLD NEW: a patch that replaces PATH's only line.
mock_patch() {
	cat >"$1" <<-EOF
		From: Tester <tester@localhost>
		Date: Thu, 1 Jan 2026 00:00:00 +0000
		Subject: [PATCH] Change $2

		---
		--- a/$2
		+++ b/$2
		@@ -1 +1 @@
		-$3
		+$4
	EOF
}

# Prints a command that sends its process group every signal that ends a process
# and can be caught.
signal_storm() {
	# shellcheck disable=SC2016
	echo 'for signal in {1..8} {10..16} {24..31} {34..64}; do kill -n $signal 0; done'
}

# interrupt CONDITION COMMAND...: kill all of the command once CONDITION holds.
interrupt() {
	local pid

	setsid "${@:2}" &>/dev/null 3>&- &
	pid=$!
	await "$1"
	kill -KILL -- "-$pid"
	wait "$pid" || [[ $? == 137 ]]
}
