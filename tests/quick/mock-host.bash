# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034
# A made-up /proc and /sys, which unstall reads in place of this machine's.

KVM=sys/kernel/debug/kvm
ODD_NAME=$'a"b\\c\n\e[2J\xff'
ODD_TEXT='a"b\c\x0a\x1b[2J\xff'

# put FILE TEXT: replaces the file in one step.
put() {
	mkdir -p "$UNSTALL_ROOT/${1%/*}"
	printf '%s\n' "$2" >"$UNSTALL_ROOT/.new"
	mv "$UNSTALL_ROOT/.new" "$UNSTALL_ROOT/$1"
}

mock_host() {
	cd "$BATS_TEST_TMPDIR" || return
	export UNSTALL_ROOT=root
	mkdir -p root/{proc/1,sys/module/kvm,sys/kernel/mm,"$KVM"}
	put proc/sys/kernel/arch x86_64
	put proc/sys/kernel/osrelease 9.9
}

mock_started() {
	put "proc/$1/stat" "$1 (a) b) S 1 1 1 0 -1 0 0 0 0 0 0 0 0 0 20 0 3 0 $2 0"
}

# mock_process PID ARGUMENT...
mock_process() {
	mkdir -p "root/proc/$1/fd"
	mock_started "$1" 1000
	printf 'Name:\ta\nTgid:\t%d\nPid:\t1\n' "$1" >"root/proc/$1/status"
	printf '%s\0' "${@:2}" >"root/proc/$1/cmdline"
	echo '10000000-20000000 rw-p 00000000 00:00 0' >"root/proc/$1/maps"
	printf '%.15s\n' "${2##*/}" >"root/proc/$1/comm"
}

# mock_counters PID [NAME=VALUE]...: the patched kernel's, 0 unless given.
mock_counters() {
	local name text='' given=" ${*:2} "

	for name in stage2_{faults,retries,pages_zapped} age_pages \
		inval_{reclaim,ksm,numa,migration,collapse,split} \
		inval_{protect,discard,other,skipped} notifier_lock_waits; do
		[[ $given =~ \ $name=([^ ]*) ]] || :
		text+="$name ${BASH_REMATCH[1]:-0}"$'\n'
	done
	put "$KVM/$1-9/stage2_stats" "$text"
}

# mock_vm PID ARGUMENT...
mock_vm() {
	mock_process "$@"
	ln -s anon_inode:kvm-vm "root/proc/$1/fd/9"
	mock_counters "$1"
}

mock_qemu() {
	mock_vm "$1" /usr/bin/qemu-system-x86_64 -name "$2"
}

# unprivileged COMMAND...: so that file modes count even if we are root.
unprivileged() {
	if ((EUID)); then
		"$@"
	else
		setpriv --bounding-set -all --inh-caps -all "$@"
	fi
}

# during 'SHELL CODE' ARGUMENT...: runs unstall, and holds it in its first wait
# while the code changes the host. Sets $output and $status.
during() {
	local pid library=$BATS_TEST_TMPDIR/hold.so

	[[ -e $library ]] || cc -D_GNU_SOURCE -shared -fPIC -o "$library" "$FIXTURES/hold.c"
	LD_PRELOAD=$library unstall "${@:2}" >during.out 2>&1 3>&- &
	pid=$!
	await grep -q '^State:.T' "/proc/$pid/status"
	eval "$1"
	kill -CONT "$pid"
	status=0
	wait "$pid" || status=$?
	output=$(<during.out)
	echo "$output"
}

# holds FILTER: jq finds it true of $output.
holds() {
	jq -e "$@" <<<"$output"
}

# mock_thread PID TID NAME STATE [STARTED]
mock_thread() {
	put "proc/$1/task/$2/stat" "$2 ($3) $4 1 1 1 0 -1 0 0 0 0 0 0 0 0 0 20 0 3 0 ${5:-1000} 0"
}

# mock_vcpu PID TID [RAN WAITED]: a vCPU's thread, and its times in nanoseconds.
mock_vcpu() {
	mkdir -p "root/proc/$1/task/$1"
	ln -sf ../../stat "root/proc/$1/task/$1/stat"
	mock_thread "$1" "$2" 'CPU 0/KVM' S
	put "proc/$1/task/$2/schedstat" "${3:-0} ${4:-0} 1"
}
