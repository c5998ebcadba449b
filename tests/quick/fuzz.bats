#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# FUZZ_SEED and FUZZ_ROUNDS choose another or a longer run.

load cli

@test "no damaged input upsets a parser under ASan and UBSan" {
	echo "seed ${FUZZ_SEED:=1}"
	if ! "$BUILT/fuzz-parsers" "$FUZZ_SEED" "${FUZZ_ROUNDS:-2000}" \
		"$FIXTURES/stock.records" "$FIXTURES/result-v1.json" \
		>"$BATS_TEST_TMPDIR/out" 2>"$BATS_TEST_TMPDIR/err"; then
		# Show the sanitizer's report, without the parsers' own refusals.
		grep -Ev '^(unstall|hint): ' "$BATS_TEST_TMPDIR/err"
		return 1
	fi
	[ "$(grep -c 'accepted [1-9]' "$BATS_TEST_TMPDIR/out")" = 9 ]
}
