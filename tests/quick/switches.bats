#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
#
# lib/switches.c against the patches, and against those who use it.

bats_require_minimum_version 1.5.0

load ../lab/switches

setup() {
	cd "$BATS_TEST_DIRNAME/../.." || return
}

# patches_in SERIES: all of them, as one text.
patches_in() {
	find "$1" -name '*.patch' -print0 | sort -z | xargs -0 cat
}

# added_parameters SERIES: the file in sysfs of each that the patches add.
added_parameters() {
	patches_in "$1" | awk -F '[(,]' '
	/^\+\+\+ / { module = /mm\/mmu_notifier\.c/ ? "mmu_notifier" : /kvm/ ? "kvm" : $0 }
	/^[-+](module|core)_param/ { nr["/sys/module/" module "/parameters/" $2] += /^-/ ? -1 : 1 }
	END { for (file in nr) while (nr[file]-- > 0) print file }'
}

@test "the list has exactly the module parameters that each series adds" {
	for series in kernel/[0-9]*/; do
		# The last one turns on the checker, which is a debugging aid and no fix.
		expected=$({
			switch_parameters
			echo /sys/module/kvm/parameters/check_stage2
		} | sort)
		diff <(echo "$expected") <(added_parameters "$series" | sort)
	done
}

@test "the list has exactly the bits that each series adds to lru_gen/enabled" {
	expected=$(sed -En 's/^\tLRU_GEN\(\w+, (\w+)\),$/\1/p' lib/switches.c)
	[ -n "$expected" ]

	for series in kernel/[0-9]*/; do
		patches_in "$series" >"$BATS_TEST_TMPDIR/all"
		[ "$(grep -cP '^\+\tLRU_GEN_\w+,$' "$BATS_TEST_TMPDIR/all")" = "$(wc -l <<<"$expected")" ]
		# The table in Documentation/admin-guide/mm/multigen_lru.rst
		[ "$(grep -oP '^\+\K0x[0-9a-f]{4}(?= )' "$BATS_TEST_TMPDIR/all")" = "$expected" ]
	done
}

@test "the tests read every line of the list, and the runner knows each name" {
	runner=${BUILD:-build}/$(uname -m | sed s/aarch64/arm64/)/unstall-runner
	nr_lines=$(sed -n '/ kernel_switches\[\] = {$/,/^};$/p' lib/switches.c | grep -c $'^\t')
	names=$(BASE=any switch_names)
	[ "$(wc -l <<<"$names")" = "$nr_lines" ]

	# Names are checked in order, so the complaint is about the first bad one.
	run -2 "$runner" snapshot --switch="${names//$'\n'/=0,}=0,last=0"
	[[ $output == *"no switch called 'last'"* ]]
}
