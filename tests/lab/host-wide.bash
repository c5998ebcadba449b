# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034,SC2154
# For the tests that use host-wide-host.bash, after "load lab".

ADD_SCRIPT=(--add "$TOP/tests/lab/host-wide-host.bash:/bin/host-wide")

# queue NAME 'FUNCTION ARGS...'
queue() {
	lab_command "$1" "bash /bin/host-wide $2"
}

# said PATTERN...: each glob matches a whole line of $output.
said() {
	local pattern line

	for pattern; do
		for line in "${lines[@]}"; do
			# shellcheck disable=SC2053
			if [[ $line == $pattern ]]; then
				continue 2
			fi
		done
		fail "no line is '$pattern' in:" "$output" || return
	done
}

never_said() {
	if said "$1" 2>/dev/null; then
		fail "a line is '$1' in:" "$output"
	fi
}

# all_refused VM: what marked_scenarios prints beside it.
all_refused() {
	local name

	for name in aging_promote causes matrix numa regress swapin torture; do
		said "$name: 1 0" "unstall: refusing to run $name, which would change * (/*" || return
	done
	said "*refusing to run numa,*: KSM (/sys/kernel/mm/ksm/), NUMA balancing (*" \
		"unstall: that would affect the VM '$1' (pid *)" 'hint: *--force*' \
		'scans: 0' 'results:'
}

# lock_count_is SOURCE: what lock_count prints on a stock kernel.
lock_count_is() {
	jq -e --arg how "$1" '.runs[0].cases[0] | .sources.locks_per_call == $how and
		.phases.release.metrics.locks_per_call == [2]' <<<"$output" || fail "$output"
}
