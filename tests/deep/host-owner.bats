#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# What the owner of real hardware is asked to run, on the Debian host with Debian's
# own kernel: bench all beside libvirt's guests, and the workloads without them.
# bats file_tags=no:arm64,no:riscv64,no:ppc64le
# shellcheck disable=SC2016,SC2154

load ../lab/lab
load ../lab/operator

ALL='unstall bench all --size=2M --repeats=1'

# The host has neither a compiler nor a network. So it gets a source tree that is
# already built, a cache with the kit, and the two programs that it still lacks.
pack_source() {
	local dir=$BATS_FILE_TMPDIR/home kit

	kit=$("$TOP/workloads/kit" x86_64)
	MAKEFLAGS='' make -s -C "$TOP" all workload-programs BUILD="${BUILD#"$TOP"/}"
	"$TOP/dist/source" "$dir/unstall"
	mkdir -p "$dir"/{unstall/build,cache/workloads,bin}
	cp -a "$BUILD"/{cli,lib,unstall,x86_64} "$dir/unstall/build"
	cp -a "$kit" "$dir/cache/workloads"
	cp "$(command -v make)" "$(command -v cpio)" "$dir/bin"
	# lab/setup installs nothing on a distribution that it does not know.
	printf '%s=prebuilt\n' ID PRETTY_NAME >"$dir/os-release"
	tar -C "$dir" -cf "$dir.tar" .
}

setup_file() {
	pack_source
	lab_command no-swap "swapoff /dev/vdb && $ALL --json no-swap.json && swapon /dev/vdb"
	lab_command all "$ALL"
	lab_command compare 'unstall compare --tsv no-swap.json "linux-$(uname -r).json"'
	lab_command nobody "setpriv --reuid nobody --regid kvm --clear-groups $ALL --json -"
	lab_command left 'find /run/unstall /sys/fs/cgroup -name "*.journal" -o -name "unstall-[0-9]*"'
	lab_command serving 'guest-latency web 1; guest-latency db 1'
	host_boot debian 6.12 --swap 64M

	lab_prepare 'tar -xf /lab/home.tar'
	lab_command workloads 'PATH=$PATH:~/bin UNSTALL_CACHE=~/cache OS_RELEASE=~/os-release \
		make -s -C unstall workloads-here JSON=here.json RUNS=1 \
		WORKLOADS="--backing=anon --method=read64 snapshot restore"'
	lab_command result 'cat unstall/here.json'
	host_boot alone 6.12 --no-guests --memory 3G --timeout 3600 \
		--add "$BATS_FILE_TMPDIR/home.tar:/lab/home.tar"
}

@test "bench all measures every row beside the guests, and sets no kprobe" {
	lab_result debian all
	[[ $output == *'The result is in linux-6.12.'* && $output != *'not measured'* ]]
	grep -Eq 'mmu_lock acquisitions per release \(inferred\) +2$' <<<"$output"
	grep -Eq 'Restore: faults per resident page +1$' <<<"$output"
}

@test "it leaves nothing behind, and the guests still serve" {
	lab_result debian left
	[[ -z $output ]]
	lab_result debian serving
	[[ $(grep -c '^latency .* wrong=0$' <<<"$output") == 2 ]]
}

@test "without swap, the rows of reclaim are missing and no others" {
	lab_result debian no-swap
	[[ $stderr == *'reclaim was skipped: this host has no swap'* ]]
	lab_result debian compare
	[[ $(awk -F '\t' '$3 == "" { print $1 }' <<<"$output" | cut -d: -f1 | uniq) == Reclaim ]]
}

@test "without root, it runs the restores and says what the rest need" {
	lab_result debian nobody
	holds '.runs[0] | all(.cases[]; .scenario == "restore") and (.cases | length) == 3 and
		(.checks | length == 5 and all(.result == "skip" and (.reason | contains("root"))))'
}

@test "make workloads-here snapshots and restores a guest of QEMU, and saves the result" {
	lab_result alone workloads
	lab_result alone result
	holds '.runs[0] | .status == "ok" and [.cases[].scenario] == ["restore", "snapshot"] and
		all(.cases[]; [.phases[].metrics.faults[0]?] | max > 1000)'
}
