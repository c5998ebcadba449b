#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# docs/install.md, followed on an emulated Debian. Each test is one boot, and goes
# on from where the last one left the disk.
# bats file_tags=no:arm64,no:riscv64,no:ppc64le

load ../lab/lab
load root
load disk

export OUT=$LAB_LOGS/kernel-deb PACKAGES=$BUILD/kernel-deb/${BASE:-7.3}
export DISK=$OUT/disk

# A small configuration, which like a distribution's names keys that we lack.
write_config() {
	# shellcheck disable=SC2016
	in_lab 'load_arch x86_64; arch=x86_64; open_stage
		{ cat "$top"/lab/config/{common,installable}.config; base_config; } | stage_config
		lock_work deb-config; sync_tree; configure
		! dropped_options <"$stage/config" | grep . >&2 && cat "$work/obj/.config"' \
		>"$OUT/config"
	sed -i -E 's#^(CONFIG_(MODULE_SIG_KEY|SYSTEM_TRUSTED_KEYS))=.*#\1="debian/absent.pem"#' \
		"$OUT/config"
}

setup_file() {
	[[ $(uname -m) == x86_64 ]] || skip 'the packages are built for this machine, not x86_64'
	remove_root "$OUT"
	mkdir -p "$OUT/files/build/kernel-deb/7.3"
	write_config
	MAKEFLAGS='' make -s -C "$TOP" deb kernel-deb BUILD="$BUILD" CONFIG="$OUT/config"
	cp "$BUILD"/unstall_*.deb "$OUT/files/build"
	cp "$PACKAGES"/*.deb "$OUT/files/build/kernel-deb/7.3"
	make_disk
}

# verdicts FILTER: the verdicts on the four stalls that every host is exposed to.
verdicts() {
	grep '^{' <<<"$output" | jq -r ".stalls[] |
		select(.name | IN(\"release\", \"protect\", \"huge-split\", \"vma-split\")) | $1" | xargs
}

step() {
	boot_step disk_boot "$1"
}

@test "the headers build a module for the new kernel" {
	cd "$BATS_TEST_TMPDIR"
	dpkg-deb -x "$PACKAGES"/linux-headers-*.deb headers
	mkdir module
	echo 'obj-m := test.o' >module/Kbuild
	printf '%s\n' '#include <linux/module.h>' 'MODULE_LICENSE("GPL");' >module/test.c
	MAKEFLAGS='' make -s -C headers/usr/src/linux-headers-* M="$PWD/module"
	[[ $(/sbin/modinfo -F vermagic module/test.ko) == *'-unstall '* ]]
}

@test "the kernel installs beside stock, and heads GRUB's menu" {
	step install <<-EOF
		apt install -y ./build/unstall_*.deb
		unstall check --json || :
		$(guide 'Pin the running kernel')
		$(guide 'Install, and boot it once')
		awk '\$1 == "linux" { print "menu", \$2 }' /boot/grub/grub.cfg
	EOF
	[[ $(booted) == *-cloud-amd64 ]]
	[[ $(verdicts .state) == 'exposed exposed exposed exposed' ]]
	[[ $(grep -m 1 '^menu ' <<<"$output") == *-unstall ]]
	grep -qx "menu /boot/vmlinuz-$(booted)" <<<"$output"
}

@test "the next boot is the new kernel, where unstall check says fixed" {
	step once <<-EOF
		unstall check --json || :
		unstall check --json --probe || :
	EOF
	[[ $(booted) == *-unstall ]]
	[[ $(verdicts .state) == 'fixed fixed fixed fixed fixed fixed fixed fixed' ]]
	[[ $(verdicts .probed) == 'false false false false true true true true' ]]
}

@test "the boot after that is stock again, and a purge leaves nothing of the kernel" {
	step purge <<-EOF
		ls /boot/vmlinuz-*-unstall
		$(guide Remove)
		apt purge -y unstall
		find / -xdev -name '*unstall*' -printf 'left %p\n'
		grep -r unstall /boot/grub/{grub.cfg,grubenv} | sed 's/^/left /'
	EOF
	[[ $(booted) == *-cloud-amd64 ]]
	if [[ $output == *$'\nleft '* ]]; then
		fail "$output"
	fi
}

@test "the machine then boots as it did before" {
	step after </dev/null
	[[ $(booted) == *-cloud-amd64 ]]
}
