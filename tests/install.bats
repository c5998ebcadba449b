#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# What 'make install' puts in place.

load cli

setup_file() {
	MAKEFLAGS='' make -s -C "$TOP" install BUILD="${BUILD:-build}" ARCH="$(
		uname -m | sed s/aarch64/arm64/
	)" DESTDIR="$BATS_FILE_TMPDIR"
}

setup() {
	cd "$BATS_FILE_TMPDIR/usr/local" || return
	PATH=$PWD/bin:$PATH
}

# complete_line WORD...: what Tab offers for the last word.
complete_line() {
	# shellcheck source=/dev/null
	. share/bash-completion/completions/unstall
	COMP_WORDS=(unstall "$@") COMP_CWORD=$#
	_unstall unstall "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
	echo "${COMPREPLY[*]}"
}

@test "the installed command finds its runner" {
	run -0 unstall bench --list
	has snapshot
}

@test "the timer is installed but not enabled" {
	[ "$(ls lib/systemd/system)" = $'unstall-metrics.service\nunstall-metrics.timer' ]
	grep '^ExecStart=/usr/local/bin/unstall metrics ' lib/systemd/system/*.service
}

@test "the man page has every command, option and kind of stall" {
	page=$(sed 's/\\//g' share/man/man8/unstall.8)
	for command in $(unstall --help | sed -n 's/^  \([a-z]\+\) .*/\1/p'); do
		grep -q "^.SS unstall $command" <<<"$page"
		for option in $(complete_line "$command" --); do
			[[ $option == --usage ]] || grep -qe "$option" <<<"$page"
		done
	done
	for stall in $(UNSTALL_ROOT=/absent unstall check --json | jq -r '.stalls[].name'); do
		grep -qx "$stall" <<<"$page"
	done
}

@test "Tab completes commands, options, scenarios and sort keys" {
	[ "$(complete_line c)" = 'check compare' ]
	[ "$(complete_line wss --w)" = --window ]
	[ "$(complete_line bench snap)" = snapshot ]
	[ "$(complete_line bench snapshot --back)" = --backing ]
	[ "$(complete_line bench snapshot --js)" = --json ]
	[ "$(complete_line top --sort = z)" = zapped ]
}
