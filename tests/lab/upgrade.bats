#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
#
# Giving rights back to guest memory costs the guest nothing. Each promise is
# also shown to fail with its switch off, and on the stock kernel. The lab's
# riscv64 has no uffd-wp.
#
# bats file_tags=no:ppc64le

load lab

PAGES=1024
SMALL='--size=4M --repeats=2'
SNAPSHOT="unstall-runner snapshot $SMALL --parts=unprotect,release"
MPROTECT="unstall-runner mprotect $SMALL"
OFF=--switch=keep_on_upgrade=0
TRACING=/sys/kernel/tracing

setup_file() {
	local lazy

	lab_prepare 'write /proc/sys/vm/nr_hugepages 2'
	lab_command live "unstall-runner snapshot --size=2M --repeats=1 \
		--parts=live --backing=all --access=all --vcpus=2"
	lab_map_around N
	lab_command snapshot "$SNAPSHOT --backing=all --vcpus=2"
	lab_command mprotect "$MPROTECT --backing=all"
	lab_command snapshot-off "$SNAPSHOT --backing=anon,memfd,thp $OFF"
	lab_command mprotect-off "$MPROTECT --backing=anon,memfd $OFF"
	lab_command traced "$MPROTECT --trace=always --switch=all=0"
	lab_command counted "$MPROTECT --switch=all=0"
	lab_boot ours patched

	lab_command host-write 'unstall-runner regress --case=host_write'
	lab_prepare "write $TRACING/events/tlb/tlb_flush/filter 'pages == 1'"
	lab_prepare "write $TRACING/events/tlb/tlb_flush/enable 1"
	for lazy in Y N; do
		lab_switch lazy_upgrade_flush $lazy
		lab_prepare "write $TRACING/trace ''"
		lab_prepare 'unstall-runner snapshot --size=4M --repeats=1 --parts=release'
		lab_command "flushes-$lazy" "cat $TRACING/trace"
	done
	lab_boot host-tlb patched --cpus 1

	lab_command snapshot "$SNAPSHOT --backing=anon,memfd,thp --trace=always"
	lab_command mprotect "$MPROTECT --backing=anon,memfd"
	lab_boot stock stock
}

# assert_per_call locks|tlb_flushes OPERATOR VALUE PHASE BACKING...
assert_per_call() {
	local backing

	for backing in "${@:5}"; do
		assert_samples "$1_per_call" "$2" "$3" "phase=$4" "backing=$backing"
	done
}

# assert_per_upgrade locks|tlb_flushes OPERATOR VALUE BACKING...: by mprotect().
assert_per_upgrade() {
	assert_per_call "${@:1:3}" r_to_rw "${@:4}"
	assert_per_call "${@:1:3}" rw_to_rwx "${@:4}"
}

need_flush_count() {
	if is_old_riscv; then
		skip "on riscv, Linux 6.12 flushes for an invalidation as it does for a fault"
	fi
}

assert_snapshot_stalls() {
	assert_samples faults_per_page '<=' 0.001 phase=control
	assert_faults '>=' 1 after_release anon memfd
	assert_faults '>=' 1 write_after_unprotect anon memfd
	assert_samples faults '>=' $((PAGES / 512)) phase=write_after_unprotect backing=thp
	assert_per_call locks '>=' "$(window_locks)" release anon memfd
	assert_per_call tlb_flushes '>=' 1 release anon memfd
	assert_checks
}

assert_mprotect_stalls() {
	assert_faults '>=' 1 read_after_r_to_rw anon memfd
	assert_faults '>=' 1 write_after_rw_to_rwx anon memfd
	assert_per_upgrade locks '>=' "$(window_locks)" anon memfd
	assert_checks
}

# bats test_tags=no:riscv64
@test "a read after uffd unprotect does not fault" {
	lab_result ours snapshot
	assert_faults '<=' 0.001 after_release anon memfd
}

# bats test_tags=no:riscv64
@test "a write after unprotecting writable pages does not fault" {
	lab_result ours snapshot
	assert_faults '<=' 0.001 write_after_unprotect anon memfd thp
}

# bats test_tags=no:riscv64
@test "uffd unprotect takes no mmu_lock and flushes nothing" {
	lab_result ours snapshot
	for cost in locks tlb_flushes; do
		assert_per_call $cost == 0 release anon memfd
		assert_per_call $cost == 0 unprotect_writable anon memfd thp
	done
}

@test "a read after mprotect adds write does not fault" {
	lab_result ours mprotect
	assert_faults '<=' 0.001 read_after_r_to_rw anon memfd thp
}

@test "a write after mprotect adds execute does not fault" {
	lab_result ours mprotect
	assert_faults '<=' 0.001 write_after_rw_to_rwx anon memfd thp
}

@test "an mprotect upgrade takes no mmu_lock" {
	lab_result ours mprotect
	assert_per_upgrade locks == 0 anon memfd thp
}

@test "an mprotect upgrade flushes nothing, unless keep_on_upgrade is off" {
	need_flush_count
	lab_result ours mprotect
	assert_per_upgrade tlb_flushes == 0 anon memfd thp
	lab_result ours mprotect-off
	assert_per_upgrade tlb_flushes '>=' 1 anon memfd
}

# bats test_tags=no:riscv64
@test "a skipped invalidation is counted as skipped and under its cause" {
	lab_result ours snapshot
	assert_samples inval_skipped == $PAGES phase=release backing=anon
	assert_samples inval_protect == $PAGES phase=release backing=anon
	assert_samples stage2_pages_zapped == 0 phase=release backing=anon
}

# bats test_tags=no:riscv64
@test "uffd protect is never skipped" {
	lab_result ours snapshot
	assert_samples inval_skipped == 0 phase=protect
}

@test "an mprotect downgrade is never skipped" {
	lab_result ours mprotect
	assert_samples inval_skipped == 0 phase=rw_to_r
}

@test "an upgrade of hugetlb is skipped" {
	lab_result ours mprotect
	assert_samples inval_skipped == 1 phase=r_to_rw backing=hugetlb
}

# bats test_tags=no:riscv64
@test "a snapshot equals memory at the moment of protection" {
	for command in snapshot live; do
		lab_result ours $command
		assert_checks name=copy_equals_memory_at_protection
		assert_checks name=guest_data
		assert_checks name=stage2_matches_host
	done
	assert_samples blocked_writes '>=' 1 phase=live access=write
	assert_samples blocked_writes '>=' 1 phase=live access=both
	assert_samples blocked_writes == 0 phase=live access=read
}

# bats test_tags=no:riscv64
@test "with keep_on_upgrade off, a snapshot stalls the guest" {
	lab_result ours snapshot-off
	assert_snapshot_stalls
	assert_samples inval_skipped == 0 phase=release
	assert_samples stage2_pages_zapped == $PAGES phase=release backing=anon
}

@test "with keep_on_upgrade off, mprotect stalls the guest" {
	lab_result ours mprotect-off
	assert_mprotect_stalls
}

@test "the fault counter agrees with the tracepoint" {
	lab_result ours counted
	[ "$(record_values source how metric=faults)" = counter ]
	assert_samples faults == 0 phase=control
	assert_samples faults == $PAGES phase=read_after_r_to_rw
	lab_result ours traced
	[ "$(record_values source how metric=faults)" = tracepoint ]
	assert_samples faults == 0 phase=control
	assert_samples faults == $PAGES phase=read_after_r_to_rw
}

# bats test_tags=stock,no:riscv64
@test "on the stock kernel a snapshot stalls the guest" {
	lab_result stock snapshot
	[ "$(record_values source how metric=faults | sort -u)" = tracepoint ]
	assert_snapshot_stalls
}

# bats test_tags=stock
@test "on the stock kernel mprotect stalls the guest" {
	lab_result stock mprotect
	assert_mprotect_stalls
}

# bats test_tags=stock
@test "on the stock kernel an mprotect upgrade flushes the guest" {
	need_flush_count
	lab_result stock mprotect
	assert_per_upgrade tlb_flushes '>=' 1 anon memfd
}

# bats test_tags=no:arm64,no:riscv64
@test "taking write access away still flushes the host's TLB" {
	lab_result host-tlb host-write
	assert_checks name=host_write
}

# Starting the runner flushes a few pages too.
# bats test_tags=no:arm64,no:riscv64
@test "a release spares the host's TLB, unless lazy_upgrade_flush is off" {
	lab_result host-tlb flushes-Y
	assert_number "$(grep -c ' tlb_flush: ' <<<"$output")" '<' $((PAGES / 10))
	lab_result host-tlb flushes-N
	assert_number "$(grep -c ' tlb_flush: ' <<<"$output")" '>=' $PAGES
}
