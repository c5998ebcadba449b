# SPDX-License-Identifier: GPL-2.0-only
# Shared by the tests of the unstall command that need no kernel.
# shellcheck shell=bash disable=SC2034,SC2154

bats_require_minimum_version 1.5.0

TOP=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
FIXTURES=$TOP/tests/fixtures
BUILT=$(cd "$TOP" && realpath "${BUILD:-build}")
PATH=$BUILT:$PATH
export LC_ALL=C
# A name full of characters that are special to a shell, sed, tar, make or systemd.
ODD_NAME=$'R&D \\t\'s "a=b" |*?[x] `#%;,:é\t()'

# has TEXT: the last command printed TEXT, on either stream.
has() {
	[[ $output$'\n'${stderr:-} == *"$1"* ]]
}

lacks() {
	! has "$1"
}

# row REGEX: a whole line of output matches, with runs of blanks squeezed.
row() {
	tr -s ' ' <<<"$output" | grep -Eqx -- " ?$1"
}

# await COMMAND...: waits until it succeeds, for a minute at most.
await() {
	for _ in {1..600}; do
		"$@" && return
		sleep 0.1
	done
	return 1
}

# limited COMMAND...: one that hangs, or floods its output, is killed.
limited() {
	timeout --signal KILL 20 prlimit --as=$((1 << 30)) "$@"
}

# foreground COMMAND...: run it as a terminal would, in a process group of its own.
foreground() {
	(ulimit -c 0 && exec setsid -w env --default-signal "$@")
}

gone() {
	if [[ -e /proc/$1 ]]; then
		grep -qs '^State:.Z' "/proc/$1/status"
	fi
}

# terminal ARGS...: tmux, on a server that belongs to this test alone.
terminal() {
	LC_ALL=C.UTF-8 tmux -f /dev/null -S "$BATS_TEST_TMPDIR/tmux" "$@" 3>&-
}

screen_has() {
	terminal capture-pane -p | grep -Eq -- "$1"
}

close_terminal() {
	if [[ -S $BATS_TEST_TMPDIR/tmux ]]; then
		terminal kill-server || true
	fi
}
