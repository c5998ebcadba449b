# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2016,SC2034,SC2154
# For the tests that run the unstall command in the lab, after "load lab".

# host NAME 'FUNCTION ARGS...': queue a function of operator-host.bash.
host() {
	lab_command "$1" "bash /bin/operator-host $2"
}

# operator_boot NAME VARIANT [OPTION]...
operator_boot() {
	lab_boot "$@" --host-usr --append kvm.check_stage2=0 \
		--add "$BUILD/unstall" \
		--add "$TOP/tests/lab/operator-host.bash:/bin/operator-host"
}

# holds [OPTION]... FILTER: jq finds it true of $output.
holds() {
	jq -e "$@" <<<"$output" || fail "$output"
}

# The victim has the most invalidations, and says why. On a busy build machine, it
# may well have waited for a CPU too.
named_rightly() {
	holds --slurp "length == $1"' and all(. as $wanted | .sample.vms |
		length == 2 and (max_by(.per_second.invalidations) |
		.name == $wanted.victim and (.cause | IN($wanted.cause, "cpu-wait")) and
		(.causes_per_second | to_entries | max_by(.value).key) == $wanted.cause))'
}

bystander_is_untouched() {
	holds --slurp 'all(.victim as $victim | .sample.vms[] |
		select(.name != $victim) | .per_second.invalidations == 0)'
}

# in_state STATE: a filter that lists the stalls of a check in that state.
in_state() {
	echo "[.stalls[] | select(.state == \"$1\").name]"
}
