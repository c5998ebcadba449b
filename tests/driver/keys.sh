# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154
#
# A unit's key is a hash of what it tests and of how it tests that. Nothing is
# fetched or built to find it.

# A test that has none of these words can reach the project through lab_boot alone,
# so a change to the command, say, leaves its pass current.
REACHES_PROGRAMS='\b(TOP|BUILD|BUILT|host_boot)\b'
# One that has any of these may read the docs, or any other file.
REACHES_ANYTHING='\b(BASH_SOURCE|BATS_TEST_DIRNAME|code_block|README|CHANGELOG)\b|\bdocs/|mutants/run'

# Paths, as regular expressions. The kernels' keys stand for lab/config, and the
# source's name for the release that is accepted.
SCRIPT_FILES='scripts/(?!oldest\.sh)'
LAB_FILES="Makefile|lab/(?!config/)|lib/|runner/|$SCRIPT_FILES"
# Every boot test depends on these, without loading them.
HARNESS_FILES='tests/lab/switches\.bash|tests/driver/execute\.sh'
# A cover letter's figures are results, like the tables in the docs.
PROGRAM_FILES='(?!tests/|docs/|results/|\.ci/|[^/]*\.md$|kernel/.*/figures$)'
# kernel/verify does not read the configuration of lab/host's kernel.
VERIFY_FILES="kernel/(verify|configs)$|lab/arch/|lab/config/(?!.*host\.config$)|$SCRIPT_FILES"

COMPILER_SETTINGS=(CC CFLAGS CPPFLAGS LDFLAGS)

# These choose which units run and where, and not what a unit does.
NEUTRAL_SETTINGS='BASE|BUILD|LAB_ARCH|LAB_KERNELS'

# Hash the project's files, as they are now, into $scratch/sums. Saved passes are
# left out, or saving them would make them stale. Set $source to the Linux source,
# or to nothing if that has not been fetched.
take_snapshot() {
	source=$(lab/fetch --cached) || source=''
	list_patches
	series_sum=$(cat /dev/null "${patches[@]}" | sha256sum)
	project_files | grep -v '^tests/passes/' | xargs -rd '\n' sha256sum >"$scratch/sums"
	snapshot=$(cat "$scratch/sums" - <<<"$source $series_sum" | sha256sum | cut -c1-16)
}

# Print the hashes of the files whose paths begin with a match of regex $1.
print_sums() {
	grep -P "^\S+  ($1)" "$scratch/sums"
}

print_source() {
	[[ -n $source ]] && echo "${source##*/}"
}

# Print hashes of what goes into $arch's kernels.
print_kernels() {
	local keys=$scratch/kernels-$arch-$snapshot

	print_source || return
	if [[ ! -e $keys ]]; then
		tests/driver/kernel-keys "$arch" >"$keys.part" || return
		mv "$keys.part" "$keys"
	fi
	cat "$keys"
}

# print_settings NAME...: those of the variables that are set. One that names a
# file stands for the file's content too.
print_settings() {
	local setting

	for setting; do
		if [[ -n ${!setting-} ]]; then
			echo "$setting=${!setting}"
		fi
		if [[ -f ${!setting-} ]]; then
			sha256sum <"${!setting}"
		fi
	done
}

# settings_in FILE...: print the variables that they read with a default value.
settings_in() {
	grep -ohP '\$\{\K[A-Z][A-Z0-9_]*(?=:?[-=+])' "$@" | grep -vxE "$NEUTRAL_SETTINGS" |
		LC_ALL=C sort -u
}

# Print file $1, and the helpers that it loads from $2, and theirs.
with_helpers() {
	local helper

	echo "$1"
	sed -n 's/^load //p' "$1" | while read -r helper; do
		with_helpers "$2/$helper.bash" "$2"
	done
}

# describe_bats FILE: the file, its helpers, their settings, and what they reach.
# shellcheck disable=SC2016,SC2046
describe_bats() {
	local all code named

	mapfile -t all < <(with_helpers "$1" "$(dirname "$1")")
	cat "${all[@]}" || return
	print_settings $(settings_in "${all[@]}")

	# lab.bash is the way to the lab, so its own words do not count.
	code=$(printf '%s\n' "${all[@]}" | grep -v '/lab\.bash$' | xargs -d '\n' sed '/^\s*#/d')
	named=$(grep -oP '\$TOP"?/\Ktests/[\w./-]*' <<<"$code" | paste -sd '|')
	code=$(sed -E 's#\$TOP"?/tests/##g' <<<"$code")
	if ! boots "$1" || grep -qE "$REACHES_ANYTHING" <<<"$code"; then
		print_sums .
	elif grep -qE "$REACHES_PROGRAMS" <<<"$code"; then
		print_sums "$PROGRAM_FILES|$HARNESS_FILES${named:+|$named}"
	else
		print_sums "$LAB_FILES|$HARNESS_FILES${named:+|$named}"
	fi
}

# Print the version of the compiler for the configuration named $1.
print_compiler() {
	local llvm_version=''

	load_arch "$(awk -v name="$1" '$1 == name { print $2 }' kernel/configs)"
	if [[ -n $llvm_version ]]; then
		"clang-$llvm_version" --version
	else
		"${cross}gcc" --version
	fi
}

describe_unit() {
	echo "$kind $arch $name $linux_base $host_arch"
	print_settings "${COMPILER_SETTINGS[@]}"
	case $kind in
	quick) describe_bats "$name" ;;
	file | test) print_kernels && describe_bats "${name%%: *}" ;;
	mutant)
		cat "$name" tests/mutants/{run,mutants.sh} && print_kernels &&
			describe_bats "$(mutant_header "$name" File)"
		;;
	lint)
		echo "$series_sum ${archs[*]}"
		print_settings FILES BASE
		print_source && print_sums .
		;;
	verify)
		echo "$series_sum"
		print_settings CONFIGS
		print_source && print_compiler "$name" && print_sums "$VERIFY_FILES"
		;;
	esac
}

# Make does not notice another compiler or other flags, which a key does.
drop_objects_of_other_settings() {
	local stamp=$build/compiler-settings settings

	settings=$(print_settings "${COMPILER_SETTINGS[@]}")
	if [[ $settings != "$(cat "$stamp" 2>/dev/null)" ]]; then
		find "$build" -name '*.o' -delete
		rm -rf "$build/unit"
		echo "$settings" >"$stamp"
	fi
}

# Print the key of the loaded unit, as of the last snapshot. Fail if the source or
# a compiler is missing, or if the series does not apply.
unit_key() {
	local description

	description=$(describe_unit 2>/dev/null) || return
	sha256sum <<<"$description" | cut -c1-16
}
