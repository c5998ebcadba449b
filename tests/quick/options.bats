#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The scripts' option parser

load cli

# A script that prints what it was given, one item on each line.
setup() {
	cd "$BATS_TEST_TMPDIR" || return
	cat >script <<-'EOF'
		#!/bin/bash
		# Licence
		#
		# usage: script [--cpu MODEL] [--cpus N] [--numa] NAME [NAME]
		set -euo pipefail
		. "$TOP/scripts/options.sh"
		set_option() { echo "$1${2+ <$2>}"; }
		parse_options 'cpu: cpus: numa' "$@"
		expect_operands 1 2
		printf 'operand <%s>\n' "${operands[@]}"
		echo "${#after_dashes[@]} after the dashes"
	EOF
	chmod +x script
	export TOP
}

# refused MESSAGE ARGUMENT...
refused() {
	run -2 --separate-stderr ./script "${@:2}"
	has "script: $1"
	has 'script --help'
}

@test "a value follows a blank or an equals sign, and options keep their order" {
	run -0 ./script --cpus 2 a --numa --cpu=max --cpus=4
	[[ ${lines[*]} == '--cpus <2> --numa --cpu <max> --cpus <4> operand <a> 0 after the dashes' ]]
}

@test "values and operands arrive byte for byte, and are never run" {
	# shellcheck disable=SC2016
	for text in "$ODD_NAME" '$(touch ran)' $'a\nb' '' -; do
		run -0 ./script --cpu "$text" "$text"
		[[ $output == "--cpu <$text>"$'\n'"operand <$text>"$'\n0 after the dashes' ]]
	done
	[[ ! -e ran ]]
}

@test "a value, or an operand after --, may look like an option" {
	run -0 ./script --cpu --help a -- --numa
	[[ ${lines[*]} == '--cpu <--help> operand <a> operand <--numa> 1 after the dashes' ]]
}

@test "getopt's own settings change nothing" {
	GETOPT_COMPATIBLE=1 POSIXLY_CORRECT=1 run -0 ./script 'a b' --numa
	[[ ${lines[*]} == '--numa operand <a b> 0 after the dashes' ]]
}

@test "the help is the comment that heads the script" {
	for option in -h --help; do
		run -0 ./script "$option"
		[[ $output == 'usage: script [--cpu MODEL] [--cpus N] [--numa] NAME [NAME]' ]]
	done
}

@test "the project's scripts all have a help, and refuse an unknown option" {
	local script

	for script in "$TOP"/{lab,dist,kernel,tests,tests/{mutants,upstream}}/* \
		"$TOP"/lab/debian/{cross-install,disk,kernel}; do
		if [[ -f $script && -x $script ]]; then
			echo "$script"
			run -0 "$script" --help
			[[ ${lines[0]} == 'usage: '* ]]
			run -2 "$script" --colour
			has "unknown option '--colour'"
		fi
	done
}

@test "each mistake is misuse, and is named" {
	refused "unknown option '--colour'" --colour a
	refused "unknown option '-x'" -x a
	refused "option '--cpus' requires an argument" a --cpus
	refused "option '--numa' doesn't allow an argument" --numa=2 a
	refused "option '--cp' is ambiguous" --cp 2 a
	refused 'too few arguments; usage: script [--cpu'
	refused "unexpected argument 'c'" a b c
}
