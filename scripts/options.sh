# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034
#
# The command line of every script. The comment that heads a script is its help.
#
#	set_option() {
#		case $1 in
#		--cpus) to_count cpus "$2" ;;
#		--numa) numa=1 ;;
#		esac
#	}
#
#	parse_options 'cpus: numa' "$@"
#	expect_operands 1 2

# shellcheck source=scripts/messages.sh
. "$(dirname "${BASH_SOURCE[0]}")/messages.sh"

print_help() {
	as_typed "$(sed -n '4,/^[^#]/s/^# \{0,1\}//p' "$0")" || exit 1
}

# Exit as misuse does, with a pointer to the help.
bad_usage() {
	misuse "$1" "see $program --help"
}

# run_getopt NAMES ARGUMENT...: print the arguments in full and quoted, or else the
# first error. The dash before the h keeps each operand in its place.
run_getopt() {
	env -u GETOPT_COMPATIBLE -u POSIXLY_CORRECT LC_ALL=C \
		getopt -n getopt -o -h -l "help $1" -- "${@:2}" 2>&1
}

# parse_options NAMES ARGUMENT...
#
# NAMES lists the long options, with a colon after each that takes a value. Call
# the script's "set_option --NAME [VALUE]" for each one given, in order. Set
# $operands to the other arguments, and $after_dashes to those of them that follow
# "--". On -h or --help, print the help and exit.
parse_options() {
	local option_names=" ${1//[$'\n\t']/ } " getopt_output

	if ! getopt_output=$(run_getopt "$@"); then
		bad_usage "$(sed -E "s/^getopt: //; s/^unrecognized/unknown/
			s/^invalid option -- '/unknown option '-/; q" <<<"$getopt_output")"
	fi
	eval "set -- $getopt_output"

	operands=()
	while [[ $1 != -- ]]; do
		if [[ $1 == -h || $1 == --help ]]; then
			print_help
			exit
		elif [[ $1 != --* ]]; then
			operands+=("$1")
		elif [[ $option_names == *" ${1#--}: "* ]]; then
			set_option "$1" "$2"
			shift
		else
			set_option "$1"
		fi
		shift
	done
	after_dashes=("${@:2}")
	operands+=("${after_dashes[@]}")
}

# expect_operands MIN [MAX]: by default exactly MIN. A MAX of "any" is no limit.
expect_operands() {
	local max=${2:-$1}

	if ((${#operands[@]} < $1)); then
		bad_usage "too few arguments; $(sed -n '4s/^# //p' "$0")"
	fi
	if [[ $max != any ]] && ((${#operands[@]} > max)); then
		bad_usage "unexpected argument '${operands[max]}'"
	fi
}

# to_mib VARIABLE SIZE
to_mib() {
	[[ ${2,,} =~ ^([1-9][0-9]{0,6})([mg])(i?b)?$ ]] ||
		misuse "'$2' is not a size" "write it as 512M or 2G"
	case ${BASH_REMATCH[2]} in
	m) printf -v "$1" %d "${BASH_REMATCH[1]}" ;;
	g) printf -v "$1" %d $((BASH_REMATCH[1] * 1024)) ;;
	esac
}

# to_count VARIABLE NUMBER
to_count() {
	[[ $2 =~ ^[1-9][0-9]{0,6}$ ]] || misuse "'$2' is not a positive number"
	printf -v "$1" %d "$2"
}
