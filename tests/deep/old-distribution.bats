#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Debian 11 has binutils 2.35, gcc 10, glibc 2.31, Linux 5.10's headers, jansson 2.13,
# libsmartcols 2.36, libbpf 0.3 and clang 11. Ubuntu 22.04 and RHEL 9 have none older.
# bats file_tags=no:arm64,no:riscv64,no:ppc64le

bats_require_minimum_version 1.5.0

load ../lab/lab
load ../lab/operator
load root
load toolchain

export ROOT=$BUILD/tests/old-distribution/root

setup_file() {
	local libraries=$BATS_FILE_TMPDIR/old

	[[ $(uname -m) == x86_64 ]] || skip 'the programs are built for this machine, not x86_64'
	SUITE=bullseye make_root "$ROOT" \
		"git,patch,$(sed -n 's/^build\t//p' "$TOP/lab/packages" | xargs | tr ' ' ,)"
	publish
	as root "useradd -m alice; chmod -R a+rX /srv"
	as alice "git clone -q /srv/unstall.git unstall; cd unstall
		make -sk -j$(nproc) WERROR=1 all init workload-programs"
	as root 'make -s -C /home/alice/unstall install'

	mkdir "$libraries"
	cp "$ROOT"/usr/lib/*/lib{jansson,smartcols,bpf}.so.? "$libraries"
	queue_snapshot snapshot unstall-runner
	lab_command top 'env LD_LIBRARY_PATH=/old bash /bin/operator-host ballooning unstall top -1j'
	lab_boot main stock --host-usr --numa --swap 64M --timeout 900 --no-runner \
		--add "$libraries:/old" --add "$ROOT/usr/local/bin/unstall" \
		--add "$ROOT/usr/local/libexec/unstall/unstall-runner" \
		--add "$TOP/tests/lab/operator-host.bash:/bin/operator-host"
}

teardown_file() {
	remove_root "$ROOT"
}

@test "what root installs from a user's clone has that clone's version" {
	version=$(as alice unstall/dist/version)
	[[ $version =~ \+git[0-9]{14}\.[0-9a-f]{7}$ ]]
	[[ $(as alice 'unstall --version') == "unstall $version" ]]
}

@test "the command prints what ours does" {
	prints_as_ours env LD_LIBRARY_PATH="$BATS_FILE_TMPDIR/old" "$ROOT/usr/local/bin/unstall"
}

@test "the installed series applies, with that bash, tar and git" {
	source=$("$TOP/lab/fetch")
	# shellcheck disable=SC2016
	in_lab 'list_patches; patched_files "${patches[@]}"; echo Makefile; echo Kconfig' | sort -u |
		(cd "$source" && tar --ignore-failed-read -cf - -T - 2>/dev/null) |
		as_root tee "$ROOT/srv/linux.tar" >/dev/null
	run as alice 'mkdir linux; cd linux; tar -xf /srv/linux.tar; git init -q
		git config user.name Alice; git config user.email alice@localhost
		git add -A; git commit -qm base
		unstall lab apply .; git diff-index --quiet HEAD'
	[[ $status == 0 && $output == *'applied '*', as commits' ]] || fail "$output"
}

# bats test_tags=stock
@test "the runner's guest counts and checks as ours does" {
	snapshot_is_right main snapshot
}

# bats test_tags=stock
@test "top runs with those libraries, and they say nothing" {
	lab_result main top 3
	holds '.vms[0] | .name == "a" and .per_second.faults != null'
	[[ -z $stderr ]] || fail "$stderr"
}
