#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
#
# Each broken kernel in tests/mutants fails the test that its header names.
#
#	MUTANTS  a shell pattern for the names to try, by default all

load ../lab/lab

@test "every mutant is caught" {
	local args=(--arch "$LAB_ARCH" "${MUTANTS:-*}")

	[[ -z ${LAB_KERNELS-} || " $LAB_KERNELS " == *" $LAB_ARCH:patched "* ]] ||
		skip "$LAB_ARCH:patched is not in LAB_KERNELS"
	run "$TOP/tests/mutants/run" --list "${args[@]}"
	[[ $output != *'no mutant matches'* ]] || skip "$LAB_ARCH has no such mutant"

	# A bats inside bats must not inherit this one's state or private PATH.
	set -o pipefail
	env -i PATH="${PATH#"$BATS_LIBEXEC":}" HOME="$HOME" BUILD="$BUILD" \
		${BASE:+BASE="$BASE"} ${UNSTALL_CACHE:+UNSTALL_CACHE="$UNSTALL_CACHE"} \
		${XDG_CACHE_HOME:+XDG_CACHE_HOME="$XDG_CACHE_HOME"} \
		"$TOP/tests/mutants/run" "${args[@]}" 3>&- | sed -u 's/^/# /' >&3
}
