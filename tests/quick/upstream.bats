#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# tests/upstream/run, as far as it goes without a kernel

load mock

@test "a host that the selftests are not set up for is refused" {
	run -2 "$TOP/tests/upstream/run" x86_64 patched kvm/dirty_log_perf_test via
	has "not set up for x86_64 on via"
	run -2 "$TOP/tests/upstream/run" arm64 patched kvm/dirty_log_perf_test intel
	has "not set up for arm64 on intel"
}

@test "a selftest of the other base is refused" {
	BASE=6.12 run -2 "$TOP/tests/upstream/run" x86_64 patched kvm/x86/nested_dirty_log_test
	has 'kvm/x86/nested_dirty_log_test is not in tests/upstream/cases'
}
