# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034,SC2154
#
# Run one unit, and count its tests.

QUICK_SECONDS=900 # for a file that boots nothing; a boot has its own limit

passed=0 skipped=0 failures=()

# run_step COMMAND...: a unit that is one test.
run_step() {
	if "$@" </dev/null; then
		echo "ok $label"
		unit_passed=1
	else
		echo "not ok $label"
		unit_failures+=("$label")
	fi
}

# run_tap COMMAND...: a run that ends early or badly is itself a failure. Sets
# $planned to the number of its tests.
run_tap() {
	local log=$logs/${label//[^[:alnum:]._]/-}.tap status=0 seen=0 line

	planned=''
	"$@" 2>&1 </dev/null | tee "$log" || status=$?
	while IFS='' read -r line; do
		case $line in
		1..*) planned=${line#1..} ;;
		'ok '*' # skip'*LAB_KERNELS*) unit_skipped=$((unit_skipped + 1)) filtered=1 ;;
		'ok '*' # skip'*) unit_skipped=$((unit_skipped + 1)) ;;
		'ok '*) unit_passed=$((unit_passed + 1)) ;;
		'not ok '*) unit_failures+=("$label: ${line#not ok * }") ;;
		esac
	done <"$log"
	seen=$((unit_passed + unit_skipped + ${#unit_failures[@]}))
	if [[ $seen != "$planned" ]] || ((status && ${#unit_failures[@]} == 0)); then
		unit_failures+=("$label: status $status after $seen of ${planned:-?} tests")
	fi
}

# run_lab_tests FILE [TITLE]
run_lab_tests() {
	local options=() tags planned wanted expected

	mapfile -t tags < <(unwanted_tags "$arch")
	options=(--filter-tags "$(IFS=, && echo "${tags[*]/#/!}")")
	if (($# == 2)); then
		options+=(--filter "$(title_regex "$2")")
		wanted=1
		expected=$(list_tests "$1" "${tags[@]}" | grep -cxF -- "$2" || true)
	else
		wanted=$(count_tests "$1" "no:$arch")
		expected=$(count_tests "$1" "${tags[@]}")
	fi
	if ((expected < wanted)); then
		filtered=1
	fi

	run_tap env LAB_ARCH="$arch" bats --tap "${options[@]}" "$1"
	# Otherwise a test could be lost between list_tests and bats, unnoticed.
	if [[ ${#unit_failures[@]} == 0 && $planned != "$expected" ]]; then
		unit_failures+=("$label: bats ran $planned tests, but the tags call for $expected")
	fi
}

# Run the loaded unit. Set $unit_passed, $unit_skipped and $unit_failures, and
# $filtered if LAB_KERNELS kept one of its tests from running.
run_unit() {
	local start=$SECONDS

	unit_passed=0 unit_skipped=0 unit_failures=() filtered=''
	echo "# $label"
	case $kind in
	quick) run_tap timeout --foreground $QUICK_SECONDS bats --tap "$name" ;;
	file) run_lab_tests "$name" ;;
	test) run_lab_tests "${name%%: *}" "${name#*: }" ;;
	mutant) run_step tests/mutants/run "$(basename "$name" .patch)" ;;
	lint) run_step tests/lint "$name" ;;
	verify) run_step kernel/verify "$name" ;;
	esac
	echo "# $((SECONDS - start)) s"
	passed=$((passed + unit_passed)) skipped=$((skipped + unit_skipped))
	failures+=("${unit_failures[@]}")
}
