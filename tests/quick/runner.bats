#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
#
# The runner's command line. Nothing here gets as far as opening /dev/kvm.

bats_require_minimum_version 1.5.0

setup() {
	cd "$BATS_TEST_DIRNAME/../.." || return
	runner=${BUILD:-build}/$(uname -m | sed s/aarch64/arm64/)/unstall-runner
}

# assert_misuse TEXT ARGUMENT...
assert_misuse() {
	run -2 --separate-stderr "$runner" "${@:2}"
	[ -z "$output" ]
	# shellcheck disable=SC2154
	[[ $stderr == *"$1"* ]]
}

@test "every listed scenario has help" {
	run -0 "$runner" --list
	[[ $output == *$'snapshot\t'* ]]
	for line in "${lines[@]}"; do
		run -0 "$runner" "${line%%$'\t'*}" --help
		[[ $output == *--switch* ]]
	done
}

@test "help and errors give a long list of choices whole" {
	run -0 "$runner" matrix --help
	[[ $output == *' steal_time'* ]]
	assert_misuse ' steal_time' matrix --action=nope
}

@test "a script gets one line for each scenario, with the kinds apart" {
	run -0 "$runner" --list
	list=$output
	run -1 grep -vP '^[a-z_]+\t(benchmark|selftest|tool): [^\t]+$' <<<"$list"
	[ "$(cut -f2 <<<"$list" | cut -d: -f1 | uniq | xargs)" = 'benchmark selftest tool' ]
	for pair in snapshot=benchmark matrix=selftest regress=selftest probe=tool steady=tool; do
		grep -q "^${pair%=*}"$'\t'"${pair#*=}: " <<<"$list"
	done
}

@test "a terminal gets the same scenarios under a heading for each kind" {
	run -0 script -qec "'$runner' --list" /dev/null
	[[ $output == Benchmarks*' snapshot '*Selftests*' matrix '*Tools*' steady '* ]]
	diff <(grep -oP '^  \K[a-z_]+' <<<"$output") <("$runner" --list | cut -f1)
}

@test "host-wide scenarios are marked in the list and in their help" {
	run -0 "$runner" --list
	list=$output
	for name in causes matrix numa torture; do
		grep -q "^$name"$'\t.* \\[host-wide: KSM' <<<"$list"
		run -0 "$runner" $name --help
		[[ $output == *"It is host-wide: it changes KSM"*--force* ]]
	done
	for name in snapshot mprotect probe steady; do
		grep "^$name"$'\t' <<<"$list" | grep -qv host-wide
		run -0 "$runner" $name --help
		[[ $output != *"It is host-wide"* ]]
	done
}

@test "misuse exits with 2 and quotes the bad value" {
	assert_misuse "usage:"
	assert_misuse "no scenario called 'nope'" nope
	assert_misuse "unknown option '--nope'" snapshot --nope=1
	assert_misuse "unexpected argument 'thp'" snapshot thp
	assert_misuse "--size needs a value" snapshot --size
	assert_misuse "'12Q' is not a size" snapshot --size=12Q
	assert_misuse "'512' is below the minimum" snapshot --size 512
	assert_misuse "'99999999T' is too large" snapshot --size=99999999T
	assert_misuse "'-1' is not a whole number" snapshot --vcpus=-1
	assert_misuse "'257' is above the maximum, 256" snapshot --vcpus=257
	assert_misuse "'disk' is not one of anon, thp" snapshot --backing=anon,disk
	assert_misuse "'' is not one of" snapshot --backing=anon,
	assert_misuse "'early_retry=2' is not NAME=0 or NAME=1" snapshot --switch=early_retry=2
	assert_misuse "no switch called 'nope'" snapshot --switch=early_retry=0,nope=1
	assert_misuse "'0' is below the minimum" snapshot --timeout=0
	assert_misuse "'0' is below the minimum" restore --stride=0
	assert_misuse "unexpected argument 'numa'" --restore numa
}

@test "a quoted argument cannot drive the terminal" {
	assert_misuse "'?[2J'" snapshot --backing=$'\e[2J'
}
