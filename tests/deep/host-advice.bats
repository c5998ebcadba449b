#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# On Debian's own kernels: check's commands for libvirt's guests, and wss through DAMON.
# bats file_tags=no:arm64,no:riscv64,no:ppc64le
# shellcheck disable=SC2016

load ../lab/lab
load ../lab/operator

# advice NAME 'FUNCTION ARGS...': queue a function of advice-host.bash.
advice() {
	lab_command "$1" "bash /bin/advice-host $2"
}

setup_file() {
	local options=(--add "$BATS_FILE_TMPDIR/wss-guest"
		--add "$TOP/tests/deep/advice-host.bash:/bin/advice-host")
	local memtune='virsh memtune web --live --hard-limit' schedinfo='virsh schedinfo web --live'

	cc -O2 -D_GNU_SOURCE -static -o "$BATS_FILE_TMPDIR/wss-guest" "$TOP/tests/deep/wss-guest.c"

	lab_command calm 'unstall check --json'
	lab_command guests 'unstall wss --all --rate 40000 --json'
	lab_prepare 'virsh destroy db'
	advice vcpu_quota "cycle cpu-quota '$schedinfo vcpu_quota=50000' '$schedinfo vcpu_quota=-1'"
	advice global_quota "cycle cpu-quota '$schedinfo global_quota=50000' '$schedinfo global_quota=-1'"
	advice unit_quota 'unit_cycle cpu-quota CPUQuota=50% CPUQuota='
	advice hard_limit "cycle memory-limit '$memtune 180M' '$memtune 1G'"
	advice unit_limit 'unit_cycle memory-limit MemoryHigh=180M MemoryHigh=infinity'
	advice swapped swapped
	lab_command serving 'guest-latency web 1 && virsh destroy web'
	advice sets known_sets
	advice large large_set
	advice short short_window
	advice crowd crowd
	advice balanced under_balancing
	advice killed killed
	advice exits vm_exits
	advice others other_users
	host_boot 6.12 6.12 --swap 256M --timeout 3600 "${options[@]}"

	advice booted as_booted
	advice sets known_sets
	advice killed killed
	advice exits vm_exits
	host_boot 7.3 7.3 --no-guests "${options[@]}"

	advice booted as_booted
	host_boot 6.1 6.1 --no-guests "${options[@]}"
}

# cured COMMAND TOOL FIELD VALUE: check's command, for that tool, ended the concern,
# and its undo put the VM's field back to the value.
cured() {
	lab_result 6.12 "$1"
	holds --slurp --arg tool "$2" --arg field "$3" --argjson value "$4" '
		map(.step) == ["before", "command", "undo"] and .[1].concern == null and
		all(.[0, 2]; .vm[$field] == $value and .concern.vms == ["web"] and
			(.concern.command | startswith($tool)))'
}

# within_a_tenth N: of the MiB in each guest's name.
within_a_tenth() {
	holds --slurp "length == $1"' and all(
		((.name | split("-")[1] | tonumber) * 1048576) as $known | .method == "damon" and
		(.working_set_bytes - $known | fabs) <= $known / 10 and .error_bytes <= $known / 10)'
}

leaves_nothing() {
	lab_result "$1" killed
	[ "$output" = "$(printf '%s\n' 'terminated: 0 0' 'killed: 0 0' 'abandoned: 1 1' \
		'check: damon' 'recovered: 0 0')" ]
}

survives_an_exit() {
	lab_result "$1" exits
	holds --slurp 'map(.name) == ["leaves-1", "stays-1"] and
		(.[0].unknown | test("exited")) and .[1].working_set_bytes > 0'
}

@test "6.12: check describes libvirt's guests, and finds nothing amiss" {
	lab_result 6.12 calm 1
	holds '.concerns == [] and .wss.method == "damon" and [.vms[].name] == ["db", "web"] and
		all(.vms[]; .backing == "anonymous" and .ram_bytes == 192 * 1048576 and .vcpus == 1 and
			.memory_limit_bytes == "none" and .cpu_quota == "none" and .unknown == null)'
}

@test "6.12: check's commands lift a CPU quota and put it back, whoever set it" {
	cured vcpu_quota virsh cpu_quota 0.5
	cured global_quota virsh cpu_quota 0.5
	cured unit_quota systemctl cpu_quota 0.5
}

@test "6.12: check's commands raise a memory limit and put it back, whoever set it" {
	cured hard_limit virsh memory_limit_bytes $((180 << 20))
	cured unit_limit systemctl memory_limit_bytes $((180 << 20))
}

@test "6.12: check's command brings a guest back from swap, unharmed" {
	lab_result 6.12 swapped
	holds --slurp '.[0].concern.vms == ["web"] and .[0].vm.swap_bytes > 8 * 1048576 and
		.[1].step == "command" and .[1].concern == null'
	lab_result 6.12 serving
	[[ $output == *' wrong=0'* ]]
}

@test "6.12: wss measures libvirt's guests in one window" {
	lab_result 6.12 guests
	holds --slurp 'map(.name) == ["db", "web"] and all(.ram_bytes == 192 * 1048576 and
		.working_set_bytes > 1048576 and .working_set_bytes < .resident_bytes)'
}

@test "6.12: wss is within 10% of known working sets, contiguous or scattered" {
	lab_result 6.12 sets
	within_a_tenth 4
	lab_result 6.12 large
	within_a_tenth 1
}

@test "6.12: wss gets an answer in the shortest window" {
	lab_result 6.12 short
	holds '.working_set_bytes <= 1048576 + .error_bytes'
}

@test "6.12: wss gives each of 65 VMs its own answer" {
	lab_result 6.12 crowd
	holds --slurp 'length == 65 and all(.working_set_bytes / 1048576 /
		(.name | split("-")[1] | tonumber) - 1 | fabs <= 0.1)'
}

@test "6.12: NUMA balancing does not make the result a lower bound" {
	lab_result 6.12 balanced
	holds '.lower_bound == false'
}

@test "6.12: wss leaves nothing behind when it is killed" {
	leaves_nothing 6.12
}

@test "6.12: a VM that exits spoils no other's answer" {
	survives_an_exit 6.12
}

@test "6.12: wss leaves DAMON's other users alone" {
	lab_result 6.12 others
	[ "$(grep untouched <<<"$output")" = "$(printf '%s: 3, untouched\n' stopped running module)" ]
	[[ $output == *'such as damo'*'damon_reclaim is using DAMON'* ]]
}

@test "7.3: wss and check name damon_stat; without it, balancing gives a lower bound" {
	lab_result 7.3 booted
	holds --slurp 'length == 3 and .[2].lower_bound and .[2].working_set_bytes > 0 and
		all(.[0, 1]; (.unknown | test("damon_stat")) and (.remedy | test("echo N")))'
}

@test "7.3: wss is within 10% of known working sets, contiguous or scattered" {
	lab_result 7.3 sets
	within_a_tenth 4
}

@test "7.3: wss leaves nothing behind, and survives a VM's exit" {
	leaves_nothing 7.3
	survives_an_exit 7.3
}

@test "6.1: wss and check say which kernel it would take" {
	lab_result 6.1 booted
	holds --slurp 'length == 2 and all((.unknown |
		test("CONFIG_IDLE_PAGE_TRACKING.*CONFIG_DAMON_SYSFS")) and (.remedy | test("6.12")))'
}
