#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The test driver's arithmetic, and the assertions that lab tests rest on

load mock
load ../lab/lab

# drive STATUS LINE...: run the driver on a file for which bats says this.
drive() {
	printf '%s\n' "${@:2}" >tap
	mock bats <<<"cat '$PWD/tap'; exit $1"
	mock make <<<'exit 0'
	touch any.bats
	BUILD=$PWD/build "$TOP/tests/run" check-quick any.bats
}

@test "the last line counts passes, failures and skips" {
	run -0 drive 0 1..1 'ok 1 a'
	[[ ${lines[-1]} == '1 passed, 0 failed' ]]
	run -1 drive 1 1..3 'ok 1 a' 'not ok 2 b' 'ok 3 c # skip why'
	[[ ${lines[-1]} == '1 passed, 1 failed, 1 skipped' ]]
}

@test "a file that ends early or badly is a failure, and so is no test at all" {
	run -1 drive 0 1..2 'ok 1 a'
	[[ ${lines[-1]} == '1 passed, 1 failed' ]]
	run -1 drive 1 1..1 'ok 1 a'
	[[ ${lines[-1]} == '1 passed, 1 failed' ]]
	run -1 drive 0 1..0
}

records() {
	output='case scenario=s backing=anon
sample phase=read repeat=0 faults=1
sample phase=read repeat=1 faults=4e0
sample phase=write repeat=0
check name=data result=pass
case scenario=s backing=anon2
sample phase=read repeat=0 faults=9
check name=data result=skip reason=none'
	"$@"
}

@test "samples are chosen by their own keys and by their case's" {
	[[ $(records sample_sum faults phase=read) == 14 ]]
	[[ $(records sample_median faults phase=read backing=anon) == 2.5 ]]
	records assert_samples faults '<=' 4 phase=read backing=anon
	run -1 records assert_samples faults '<' 4 phase=read backing=anon
}

@test "a missing value or a skipped check never satisfies an assertion" {
	run -1 records assert_samples faults '>=' 0 phase=write
	run -1 records assert_samples faults '>=' 0 phase=none
	run -1 assert_number '' == 0
	records assert_checks backing=anon
	run -1 records assert_checks backing=anon2
	run -1 records assert_checks name=none
}
