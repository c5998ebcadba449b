#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# FUZZ_SEED and FUZZ_ROUNDS choose another or a longer run.

load cli

@test "no damaged input upsets a parser under ASan and UBSan" {
	echo "seed ${FUZZ_SEED:=1}"
	# Refusals go to stderr too: keep all else, which is a sanitizer's.
	"$BUILT/fuzz-parsers" "$FUZZ_SEED" "${FUZZ_ROUNDS:-2000}" \
		"$FIXTURES/stock.records" "$FIXTURES/result-v1.json" \
		>"$BATS_TEST_TMPDIR/out" 2>"$BATS_TEST_TMPDIR/err" ||
		{ grep -Ev '^(unstall|hint): ' "$BATS_TEST_TMPDIR/err" && false; }
	[ "$(grep -c 'accepted [1-9]' "$BATS_TEST_TMPDIR/out")" = 9 ]
}
