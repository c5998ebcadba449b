# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154
# For the tests that run cases of the scenario "regress", after "load lab".

queue_cases() {
	local name

	for name; do
		lab_command "$name" "unstall-runner regress --case=$name"
	done
}

# passes BOOT CASE
passes() {
	lab_load "$1" "$2"
	assert_checks name="$2"
	lab_result "$1" "$2"
}

# fails BOOT CASE
fails() {
	lab_load "$1" "$2"
	record_values check result name="$2" | grep -qx fail ||
		fail "unexpected pass: $2 is fixed in this stock kernel"
}

# warns BOOT CASE FUNCTION
warns() {
	lab_load "$1" "$2"
	grep -q "WARNING:.*$3" <<<"$kernel_log" ||
		fail "unexpected pass: $3 does not warn in this stock kernel"
}
