#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Runs the cmocka programs that 'make unit' builds.

load cli

@test "every unit test passes" {
	for source in "$TOP"/tests/unit/*.c; do
		"$BUILT/unit/$(basename "$source" .c)"
	done
}
