# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# What programs from another toolchain must do, after "load ../lab/lab".

# queue_snapshot NAME RUNNER
queue_snapshot() {
	lab_command "$1" "$2 snapshot --backing=anon,memfd --size=2M --repeats=2"
}

# snapshot_is_right BOOT NAME: on a stock kernel.
snapshot_is_right() {
	lab_result "$1" "$2"
	assert_checks
	assert_faults '>=' 0.99 after_release anon memfd
}

# print_results COMMAND...: a table and a result file, without the tool's version.
print_results() {
	"$@" bench --records "$TOP/tests/fixtures/stock.records" --json /dev/stdout |
		sed 's/"unstall [^"]*"//'
	((PIPESTATUS[0] == 0))
}

# prints_as_ours COMMAND...: that is another build of the unstall command.
prints_as_ours() {
	print_results "$BUILD/unstall" >"$BATS_TEST_TMPDIR/ours"
	print_results "$@" >"$BATS_TEST_TMPDIR/theirs"
	diff "$BATS_TEST_TMPDIR"/{ours,theirs}
}
