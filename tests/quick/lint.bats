#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The project's own linters, in a mock project
# shellcheck disable=SC2016 # the lines are only read

load cli

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	(cd "$TOP" && cp -r --parents scripts tests/{lint,negatives.awk} "$OLDPWD")
	install -D /bin/true lab/setup
	unset FILES
}

# lint LINTER FILE LINE...
lint() {
	local status=0

	mkdir -p "$(dirname "$2")"
	printf '%s\n' "${@:3}" >"$2"
	tests/lint "$1" || status=$?
	rm "$2"
	return $status
}

@test "the product may not use the tests or read the docs" {
	run -1 lint layers workloads/pack '"$top/tests/upstream/run" x86_64'
	has 'workloads/pack:1:'
	run -1 lint layers cli/main.c '#include "tests/fixtures/a.h"'
	run -1 lint layers cli/cli.mk 'DATA := tests/fixtures/a.json'
	run -1 lint layers kernel/group 'results=$top/docs/results.md'
	has 'reads docs/'
	run -1 lint layers kernel/group 'cd "$top"/docs'
}

@test "comments, messages, and make's rules for the tests and the manual may name them" {
	lint layers lab/boot '# tests/lab/boot.bats and docs/lab.md' 'die "no; see docs/lab.md"'
	lint layers cli/main.c ' * docs/lab.md' '#include "runner/selftests/a.h"'
	lint layers cli/cli.mk 'unstall.8: docs/unstall.8.scd' 'check: ; tests/run check'
}

@test "each form of a double negative is found, across lines too" {
	for line in '[[ ! -e $a ]] || rm "$a"' '! a || b' '((!a)) || b' '[[ -z $a ]] || b' \
		'[[ $a != x ]] || return' $'[[ -z $a ||\n\t-n $b ]] ||\n\tc'; do
		run -1 lint negatives a.sh "$line"
		has 'a.sh:1: write this with if'
	done
}

@test "a guard, an assertion or a condition is no double negative" {
	lint negatives a.sh '[[ -e $a ]] || die "no $a"' '[[ ! -e $a || -d $a ]]' \
		$'[[ -z $errors ]] ||\n\tfail "$errors"' $'if a &&\n\t! b || c; then'
}
