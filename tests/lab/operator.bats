#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# check, top and wss on real kernels. The command is dynamically linked, so it
# runs only where the lab can share this machine's /usr.
# bats file_tags=no:arm64,no:riscv64,no:ppc64le
# shellcheck disable=SC2016

load lab
load operator

MPROTECT_HUGETLB='unstall-runner mprotect --backing hugetlb --size 4M --repeats 1'

setup_file() {
	local kernel

	for kernel in stock patched; do
		host probe probe
		host beside probe_beside_guest
		if [[ $kernel == patched ]]; then
			lab_command bench 'unstall bench mprotect --size 2M --repeats 1 --json /tmp/a.json'
			lab_command compare 'unstall compare --brief /tmp/a.json /tmp/a.json'
			host hugetlb 'with_setting /proc/sys/vm/nr_hugepages 2 0 probe'
			host hugetlb_faults "with_setting /proc/sys/vm/nr_hugepages 2 0 $MPROTECT_HUGETLB"
			host causes 'causes 1'
		fi
		host untimed 'ballooning unstall top --once --json --interval 0.5'
		host wss 'working_set 32M 8M'
		operator_boot $kernel $kernel --numa --swap 64M --timeout 900
	done
}

PROBED='[.stalls[] | select(.probed).name]'

measured_8_of_32() {
	lab_result "$1" wss
	holds '(.working_set_bytes / 8388608 - 1 | fabs) <= 0.02 and
		.ram_bytes == 33554432 and .granularity_bytes == 4096'
}

# bats test_tags=stock
@test "the probe finds a stock kernel exposed, save for any lockless aging" {
	local own=[]

	if linux_ages_locklessly; then
		own='["aging-lock"]'
	fi
	lab_result stock probe
	holds "$PROBED | length == 8"
	holds "$PROBED - $(in_state exposed) == $own"
	holds "$(in_state fixed) == $own"
}

@test "the probe finds the patched kernel fixed" {
	lab_result patched probe
	holds "$PROBED | length == 9"
	holds "[.stalls[].name] - $(in_state fixed) == [\"ksm\"]"
}

# bats test_tags=stock
@test "beside a guest, the probe sets no kprobe and changes nothing" {
	lab_result stock beside
	holds "$PROBED"' == ["release", "protect", "huge-split", "vma-split", "restore", "retry"]'
	holds '.stalls[] | select(.name == "aging-lock").evidence | test("not probed.*kprobe")'
}

@test "beside a guest, the probe of the patched kernel lacks nothing" {
	lab_result patched beside
	holds "$PROBED | length == 8"
}

@test "with a hugetlb pool, check finds nothing exposed, and such a guest keeps its mappings" {
	lab_result patched hugetlb
	holds "$(in_state exposed) == []"
	lab_result patched hugetlb_faults
	assert_samples faults == 0 phase=read_after_r_to_rw
}

@test "bench drives the real runner, and compare reads what it wrote" {
	lab_result patched bench
	[[ $output == *"Faults per page"* && $output == *"not a hardware result"* ]]
	lab_result patched compare
	[[ $output == *"p99 latency"*same* ]]
}

# bats test_tags=stock
@test "on a stock kernel without BTF, top says so, and shows what is left" {
	lab_result stock untimed 3
	holds '(.notes | any(test("no BTF"))) and (.vms[0] | .name == "a" and .vcpus == 1 and
		.stall_percent == null and .per_second.invalidations == null and
		.per_second.faults != null and (.causes_percent | keys) == ["cpu-wait"])'
}

@test "on the patched kernel without BTF, top says so, and has the counters" {
	lab_result patched untimed
	holds '(.notes | any(test("no BTF"))) and (.vms[0] |
		.stall_percent == null and .causes_per_second.discard > 0)'
}

@test "top counts the VM and the cause of five disturbances" {
	lab_result patched causes
	named_rightly 5
	bystander_is_untouched
	holds --slurp 'all(.[].sample.vms[]; .inferred == [] and all(.per_second[]; . != null))'
}

# bats test_tags=stock
@test "wss is within 2% on a stock kernel" {
	measured_8_of_32 stock
}

@test "wss is within 2% on the patched kernel" {
	measured_8_of_32 patched
}
