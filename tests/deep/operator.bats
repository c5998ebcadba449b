#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The operator commands against real QEMU guests, in crowds, and at scale.
# bats file_tags=no:arm64,no:riscv64,no:ppc64le
# shellcheck disable=SC2016,SC2154

load ../lab/lab
load ../lab/operator

GUEST=$BATS_FILE_TMPDIR/guest

setup_file() {
	host causes qemu_causes
	lab_command wss 'cat /tmp/qemu-wss'
	operator_boot qemu-patched patched --numa --swap 128M --timeout 1800 \
		--add "$GUEST/linux:/guest" --add "$GUEST/qemu:/qemu"

	host crowd 'crowd 64'
	host name odd_name
	host twins twins
	operator_boot crowd-patched patched --cpus 1 --swap 64M --timeout 900

	host switches "probe_with_each_off $(switch_parameters | xargs)"
	operator_boot switches patched --numa --swap 64M --timeout 900

	host small 'wss_cost 32M 8M'
	host large 'wss_cost 320M 80M'
	host thp 'working_set 32M 9M thp'
	host memfd 'working_set 32M 8M memfd'
	lab_prepare 'write /proc/sys/vm/nr_hugepages 8'
	host hugetlb 'working_set 16M 8M hugetlb'
	operator_boot wss stock --icount --timeout 900
}

# The workloads' QEMU, and the lab's kernel with a shell that reads 24 MiB of identical pages.
make_guest() {
	local root=$BATS_FILE_TMPDIR/initrd kernel kit busybox

	if [[ -d $GUEST ]]; then
		return
	fi
	kernel=$("$TOP/lab/kernel" x86_64 stock)
	busybox=$("$TOP/tests/unpack" busybox-static)
	kit=$("$TOP/workloads/kit" x86_64)
	mkdir -p "$GUEST/linux" "$root"
	cp -r "$kit/host" "$GUEST/qemu"
	cp "$kernel/Image" "$GUEST/linux"
	cp "$(find "$busybox" -path '*/bin/busybox' -print -quit)" "$root"
	head -c 24M < <(yes unstall) >"$root/data"
	cat >"$root/init" <<-'EOF'
		#!/busybox sh
		echo; echo progress
		while :; do /busybox cat /data | /busybox wc -c >/count; /busybox sleep 1; done
	EOF
	chmod +x "$root/init"
	(cd "$root" && find . | cpio --quiet -o -H newc) >"$GUEST/linux/initrd"
}

qemu_guests() {
	make_guest
	lab_result "qemu-$1" causes
	named_rightly 5
	holds --slurp '[.[0].sample.vms[].vmm] | sort == ["libvirt", "qemu"]'
	lab_result "qemu-$1" wss
	holds '.ram_bytes == 128 * 1048576'
	holds '.working_set_bytes > 0 and .working_set_bytes < .resident_bytes'
}

# The second command, wss, shows that a notifier call would have been seen.
crowd() {
	lab_result "crowd-$1" crowd
	holds --slurp '.[0] | (.output.vms | length == 64 and all(.per_second.invalidations == 0)) and
		.peak_kib < 16384 and .notifier_calls == 0 and
		.faults[0] > 0 and .faults[0] == .faults[1] and .locks[0] == .locks[1]'
	holds --slurp '.[1].notifier_calls > 0'
}

# bats test_tags=stock
@test "top names five causes on two QEMU guests, on the patched kernel" {
	qemu_guests patched
}

@test "watching 64 VMs on the patched kernel is small, and touches no guest" {
	crowd patched
	holds --slurp '.[0].locks[0] > 0'
}

@test "a real process's hostile name stays text" {
	lab_result crowd-patched name
	holds '.vms[0].name == "a\"b\\x0a\\x1b[2J\\xff"'
}

@test "the counters tell apart two VMs at the same address" {
	lab_result crowd-patched twins
	named_rightly 1
}

# x86 has no need of up to two switches. The runner's probe, which is static,
# tries those on arm64 in operator-probe.bats.
@test "with each switch off, check --probe finds that stall and no other" {
	local aging='["aging-lock"]'

	if linux_ages_locklessly; then
		aging=[]
	fi
	lab_result switches switches
	holds --slurp "map({(.off): (.check | $(in_state exposed))}) | add"' == {
		map_around: ["restore"],
		lru_gen: ["aging-batch"], keep_on_upgrade: ["release"],
		keep_on_write_protect: ["protect"], keep_on_split: ["huge-split"],
		precise_vma_split: ["vma-split"], precise_numa_scan: ["numa-scan"],
		precise_retry: ["retry"], precise_async_pf: ["swap-in"],
		lockless_aging: '"$aging"', early_retry: [], lazy_upgrade_flush: [],
		sleep_on_retry: [], batch_flush: [], huge_again: [], lockless_close: []}'
}

# bats test_tags=stock
@test "wss stays within 2% at ten times the size, at no more than ten times the cost" {
	lab_result wss small
	small=$output
	lab_result wss large
	output+=$small
	holds --slurp 'all(.output | .working_set_bytes * 4 / .ram_bytes - 1 | fabs <= 0.02)'
	# Under --icount, CPU time is a count of instructions.
	holds --slurp '.[0].output.ram_bytes == 10 * .[1].output.ram_bytes and
		.[0].output.cpu_seconds <= 10 * .[1].output.cpu_seconds and
		.[0].peak_kib <= .[1].peak_kib + 1024'
}

# bats test_tags=stock
@test "wss measures memfd, rounds THP up and says so, and declines hugetlb" {
	lab_result wss memfd
	holds '(.working_set_bytes / 8388608 - 1 | fabs) <= 0.02'
	lab_result wss thp
	holds '.working_set_bytes == 10485760 and .granularity_bytes == 2097152'
	lab_result wss hugetlb 3
	holds '.working_set_bytes == null and (.unknown | test("hugetlb"))'
}
