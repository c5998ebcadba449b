# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154
#
# Carry a configuration's features over to a later Linux. "make olddefconfig"
# alone turns off, without a word, whatever has been renamed, has changed its
# type, or has come to depend on a new option.

# Kconfig works these out from the architecture and the compiler.
CAPABILITY='^(ARCH_[A-Z]+_|AS_|CC_|GCC_ASM_|GENERIC_|HAVE_|PAHOLE_)|_HAVE_'

# Options and their values: in the user's file, in $stage/config, in Kconfig's
# first and latest answers, and what we add to $stage/config.
declare -A given before first after added
# Of each option that a user can set, its type and what it cannot be on without.
declare -A type_of needs_of
# Of each added option, the options that it was added for.
declare -A added_for
declare -A successors_of

# read_values ARRAY FILE
read_values() {
	local -n values=$1
	local name value

	values=()
	# shellcheck disable=SC2034 # it is the caller's array
	while read -r name value; do
		values["$name"]=$value
	done < <(sed -nE 's/^CONFIG_(\w+)=/\1 /p
		s/^# CONFIG_(\w+) is not set$/\1 n/p' "$2")
}

read_options() {
	local name type rest

	while read -r name type rest; do
		type_of[$name]=$type needs_of[$name]=$rest
	done < <(cd "$work/tree" && awk -v srcarch="${karch%_64}" -f "$top/kernel/carry/options.awk")
	while read -r name rest; do
		successors_of[$name]+=" $rest"
	done < <(grep '^[A-Z0-9]' "$top/kernel/carry/successors")
}

is_on() {
	[[ ${after[$1]-} == [ym] ]]
}

is_lost() {
	[[ ${before[$1]-} == [ym] ]] && ! is_on "$1"
}

is_settable() {
	[[ ${type_of[$1]-} == @(bool|tristate) ]]
}

any_is_on() {
	local name

	for name; do
		if is_on "$name"; then
			return 0
		fi
	done
	return 1
}

has_successor() {
	# shellcheck disable=SC2086 # a list
	[[ ${successors_of[$1]-} == ' -' ]] || any_is_on ${successors_of[$1]-}
}

# Configure with $stage/config and the added options, of which the later wins.
ask_kconfig() {
	local name

	{
		cat "$stage/config"
		for name in "${!added[@]}"; do
			echo "CONFIG_$name=${added[$name]}"
		done
	} >"$work/obj/.config"
	run_olddefconfig
	read_values after "$work/obj/.config"
}

# add_option NAME VALUE GOAL: turn it on for the sake of the option GOAL.
add_option() {
	local value=$2

	is_settable "$1" || return 0
	if [[ ${type_of[$1]} == bool || ${added[$1]-} == y || ${before[$1]-} == y ]]; then
		value=y
	fi
	added[$1]=$value
	if [[ ${added_for[$1]-} != *" $3 "* ]]; then
		added_for[$1]+=" $3 "
		add_dependencies "$1" "$2" "$3"
	fi
}

# add_dependencies NAME VALUE GOAL. One that the user's file has is their choice,
# and stays, unless it only has to be built in instead of a module.
add_dependencies() {
	local need name

	for need in ${needs_of[$1]}; do
		name=${need%=y}
		if [[ $need == *=y && ${before[$name]-} == m ]]; then
			add_option "$name" y "$3"
		elif [[ -z ${given[$name]-} ]] && ! is_on "$name"; then
			add_option "$name" "$2" "$3"
		fi
	done
}

add_successors() {
	local name goal

	for name in ${successors_of[$1]}; do
		goal=$name
		if is_lost "$1" && is_settable "$1"; then
			goal=$1
		fi
		if [[ -z ${given[$name]-} ]] || { is_lost "$1" && ! is_on "$name"; }; then
			add_option "$name" "${before[$1]}" "$goal"
		fi
	done
}

# Remove each added option whose goals are all still off. Fail if none is removed.
drop_useless() {
	local name status=1

	for name in "${!added[@]}"; do
		# shellcheck disable=SC2086 # a list
		if ! any_is_on ${added_for[$name]}; then
			unset "added[$name]"
			status=0
		fi
	done
	return $status
}

# report HEADING [OPTION]...
report() {
	if (($# > 1)); then
		say "$1:"
		printf '%s\n' "${@:2}" | LC_ALL=C sort | xargs | fold -sw 76 | sed 's/^/    /; s/ $//' >&2
	fi
}

report_changes() {
	local name kept=() unmet=() gone=()

	for name in "${!added[@]}"; do
		if is_on "$name" && [[ ${after[$name]} != @("${first[$name]-}"|"${before[$name]-}") ]]; then
			kept+=("$name")
		fi
	done
	for name in "${!before[@]}"; do
		if ! is_lost "$name"; then
			continue
		elif is_settable "$name"; then
			unmet+=("$name")
		elif [[ ! $name =~ $CAPABILITY ]] && ! has_successor "$name"; then
			gone+=("$name")
		fi
	done
	report "turned on, to keep the features that the configuration had" "${kept[@]}"
	report "were on, but are no longer options in Linux $version" "${gone[@]}"
	report "were on, but Linux $version cannot build them in this configuration" "${unmet[@]}"
}

# Leave $stage/config, as this Linux understands it, in $work/obj/.config.
carry_config() {
	local name

	read_options
	read_values given "$stage/given"
	read_values before "$stage/config"
	ask_kconfig
	read_values first "$work/obj/.config"

	for name in "${!before[@]}"; do
		if [[ ${before[$name]} == [ym] && -n ${successors_of[$name]-} ]]; then
			add_successors "$name"
		fi
		# Adding it again helps where a module has become a bool.
		if is_lost "$name"; then
			add_option "$name" "${before[$name]}" "$name"
		fi
	done
	ask_kconfig
	if drop_useless; then
		ask_kconfig
	fi
	report_changes
}
