#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# unstall wss, on a mock host where pagemap and the rest are plain files.
# shellcheck disable=SC2016,SC2030,SC2031,SC2086

load cli
load mock-host
load mock-pages

setup() {
	mock_host
	mock_qemu 11 web
	mkdir -p "root/${BITMAP%/*}"
	touch "root/$BITMAP"
	map 64 65 66 67
	words proc/kpageflags 64 $LRU $LRU $LRU $LRU $LRU
}

teardown() {
	close_terminal
}

measure() {
	unstall wss --window 10ms "$@"
}

@test "it marks the guest's pages alone, and counts those no longer idle" {
	during 'od -An -tx8 -j8 root/$BITMAP >marked; words $BITMAP 1 0x9' \
		wss --window 2 --json
	[ "$(<marked)" = ' 000000000000000f' ]
	holds ".working_set_bytes == 2 * $PAGE and .resident_bytes == 4 * $PAGE"
	holds ".granularity_bytes == $PAGE and .pages_aged == 8"
}

@test "a huge page counts whole, even if its head is not the guest's" {
	words proc/kpageflags 128 $((LRU | HEAD)) $TAIL $TAIL $TAIL
	map 64 129 130 131
	during 'od -An -tx8 -j16 root/$BITMAP >marked; words $BITMAP 2 0' wss --window 2
	[ "$(<marked)" = ' 0000000000000001' ]
	row "working set $((3 * PAGE / 1024)) KiB"
	row "granularity $((4 * PAGE / 1024)) KiB .* one access counts a whole one"
	row 'cost 4 pages aged.*'
}

@test "merged and unlisted pages are set apart, not counted as used" {
	words proc/kpageflags 64 $((LRU | KSM)) 0
	run -0 measure --json
	holds ".working_set_bytes == 0 and .untracked_bytes == 2 * $PAGE"
}

@test "a page that is mapped once is measured, though Linux 6.12 calls it merged" {
	words proc/kpageflags 64 $((LRU | KSM)) $((LRU | KSM))
	map $((64 | EXCLUSIVE)) $((65 | EXCLUSIVE))
	run -0 measure --json
	holds '.untracked_bytes == 0'
}

@test "so is a shared huge page, which is never merged" {
	words proc/kpageflags 64 $((LRU | KSM | HEAD)) $((KSM | TAIL))
	run -0 measure --json
	holds '.untracked_bytes == 0'
}

@test "a merged page that stops being shared is not taken for used" {
	words proc/kpageflags 64 $((LRU | KSM))
	during 'map $((64 | EXCLUSIVE))' wss --window 2 --json
	holds ".working_set_bytes == 0 and .untracked_bytes == $PAGE"
}

@test "--range replaces the guess" {
	run -0 measure
	has "10000000-20000000 (a guess"
	run -0 measure --json --range "0x10000000-$(printf %x $((0x10000000 + PAGE)))"
	holds ".resident_bytes == $PAGE and (.ranges_guessed | not)"
	run -3 measure --range 30000000-40000000
	has "no page in the range is resident"
	for range in 20000-10000 10000 10001-20000 0-ffffffffffff0000 a-b-c; do
		run -2 measure --range "$range"
		has "'$range'"
	done
}

@test "it keeps to its rate, and reports the longer window" {
	run -0 measure --json --rate 2
	holds '.window_seconds >= 2'
}

@test "it says why it cannot measure" {
	words proc/kpageflags 64 $((HUGETLB | HEAD)) $TAIL $TAIL $TAIL
	run -3 measure
	has "hugetlb"
	map 0 0 0 0
	run -3 measure
	has "needs root"
	rm "root/$BITMAP"
	run -3 --separate-stderr measure --json
	holds '.working_set_bytes == null and (.unknown | test("IDLE_PAGE_TRACKING"))'
}

@test "a VM whose pid is reused during the window is unknown" {
	during 'mock_started 11 2000' wss --window 2
	[ "$status" = 3 ]
	has "it exited during the window"
}

@test "the VM is chosen by name or pid, and never by chance" {
	mock_qemu 12 "$ODD_NAME"
	run -2 measure
	has "$ODD_TEXT (12-9)"
	run -0 measure web
	run -0 measure 11
	run -3 measure "$ODD_NAME"
	has "the working set of $ODD_TEXT is unknown"
	run -1 measure mail
	has "no VM with the name or pid 'mail'"
}

@test "--all marks every VM before it waits, and one that fails spoils no other" {
	mock_qemu 12 db
	PID=12 map 128 129
	words proc/kpageflags 128 $LRU $LRU
	during 'words $BITMAP 1 0xe 0' wss --all --window 2 --json
	holds --slurp "map([.name, .working_set_bytes / $PAGE]) == [[\"db\", 2], [\"web\", 1]]"

	rm root/proc/12/pagemap
	run -3 measure --all
	row 'db - - - - - -'
	row "web 0 KiB 0 KiB $((4 * PAGE / 1024)) KiB .* 256 MiB"
	has 'the working set of db is unknown'
	run -2 measure --all web
	run -2 measure --all --range 10000000-20000000
}

@test "under NUMA balancing it is a lower bound, unless KVM passes accessed bits on" {
	put proc/sys/kernel/numa_balancing 1
	put proc/kallsyms $'0000 T kvm_set_pfn_accessed_not\t[kvm]'
	run -0 measure
	row 'working set at least .*'
	run -0 measure --all
	has 'Each is a lower bound'

	put proc/kallsyms $'0000 T kvm_set_pfn_accessed\t[kvm]'
	run -0 measure --json
	holds '.lower_bound == false'
	put proc/sys/kernel/arch aarch64
	run -0 measure --json
	holds '.lower_bound'
	put proc/sys/kernel/numa_balancing 0
	run -0 measure --json
	holds '.lower_bound == false'
}

@test "a terminal sees the window count down" {
	terminal new-session -d 'unstall wss --window 10m'
	await screen_has '^watching: [0-9]+ s left *$'
}
