#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The Debian host of lab/host, on each of its kernels.
# bats file_tags=no:riscv64,no:ppc64le

load ../lab/lab

# describe KERNEL [OPTION]...
describe() {
	lab_command release 'uname -r'
	lab_command services 'systemctl is-active prometheus-node-exporter && systemctl --failed --quiet'
	lab_command exporter 'busybox wget -qO- http://127.0.0.1:9100/metrics'
	lab_command btf 'test -s /sys/kernel/btf/vmlinux'
	lab_command check 'unstall check --json'
	lab_command bench 'unstall bench mprotect --size=2M --repeats=1 --backing=anon'
	if [[ $LAB_ARCH == x86_64 ]]; then
		lab_command package 'dpkg --verify unstall'
		lab_command latency 'guest-latency web 2 && guest-latency db 2'
	fi
	host_boot "$1" "$@"
}

setup_file() {
	describe 6.1
	describe 6.12
	describe 7.3
	describe patched
}

# works KERNEL RELEASE STATE: STATE is what check says of the stall "release".
works() {
	lab_result "$1" release
	# shellcheck disable=SC2053 # a pattern
	[[ $output == $2 ]]
	lab_result "$1" services
	[[ $output == active ]]
	lab_result "$1" exporter
	grep -q '^node_memory_MemTotal_bytes ' <<<"$output"
	lab_result "$1" btf
	lab_result "$1" bench
	lab_load "$1" check
	[[ $(jq -r '.stalls[] | select(.name == "release") | .state' <<<"$output") == "$3" ]]
	if [[ $LAB_ARCH == x86_64 ]]; then
		lab_result "$1" package
		# dpkg exits with 0 whatever it finds. The disk leaves documentation out.
		[[ -z $(sed -E '\#^missing +/usr/share/(doc|man)/#d' <<<"$output") ]] || fail "$output"
		lab_result "$1" latency
		[[ $(grep -cE '^latency requests=[1-9].* max_us=[1-9].* wrong=0$' <<<"$output") == 4 ]]
	fi
}

@test "the host works on Debian's 6.1" {
	works 6.1 '6.1.*' exposed
}

@test "the host works on Debian's 6.12" {
	works 6.12 '6.12.*deb*' exposed
}

@test "the host works on Debian's 7.3" {
	works 7.3 '7.3.*deb*' exposed
}

# bats test_tags=no:arm64
@test "the host works on our kernel" {
	works patched "${BASE:-7.3}.*" fixed
}

@test "with no commands, the host gives a shell, and ends with it" {
	local tmux=(tmux -S "$BATS_TEST_TMPDIR/tmux") out=$LAB_LOGS/host/$LAB_ARCH-shell

	rm -rf "$out"
	"${tmux[@]}" new-session -d "${TOP@Q}/lab/host --arch $LAB_ARCH --no-guests --out ${out@Q}" 3>&-
	until "${tmux[@]}" capture-pane -p | grep -q '^root@lab:'; do
		"${tmux[@]}" has-session
		sleep 2
	done
	# shellcheck disable=SC2016
	"${tmux[@]}" send-keys 'echo $((6 * 7)) >/lab/out/answer; exit' Enter
	while "${tmux[@]}" has-session 2>/dev/null; do
		sleep 2
	done
	[[ $(<"$out/answer") == 42 && $(<"$out/verdict") == ok ]]
}
