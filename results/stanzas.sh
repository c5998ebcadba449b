# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034,SC2154
#
# Read results/measurements and results/rows. Both are lists of stanzas, each a run
# of "Field: value" lines that begins with its kind and name.
#
# A lab is a base and an architecture, as in 7.3/arm64. A field that is written as
# "Run[x86_64 6.12/arm64]" holds only in the labs that one of those words names.

declare -A fields
measurements=() tables=() rows=()

# read_stanzas FILE FIELD...: add each stanza's name to the list of its kind.
read_stanzas() {
	local file=$1 known=" ${*:2} " pattern='^([A-Za-z]+)(\[([^]]+)\])?: (.+)$'
	local line number=0 stanza=''

	while IFS='' read -r line; do
		number=$((number + 1))
		if [[ -z $line || $line == '#'* ]]; then
			continue
		elif [[ ! $line =~ $pattern ]]; then
			die "$file:$number: expected 'Field: value'"
		fi
		set -- "${BASH_REMATCH[1]}" "${BASH_REMATCH[3]}" "${BASH_REMATCH[4]}"
		if [[ $1 == @(Measurement|Table|Row) ]]; then
			stanza=$3
			add_stanza "$1" "$3" "$file:$number"
		elif [[ -n $stanza && $known == *" $1 "* ]]; then
			fields["$stanza|$1"]+="$2|$3"$'\n'
		else
			die "$file:$number: unexpected field '$1'"
		fi
	done <"$top/$file"
}

# add_stanza KIND NAME PLACE
add_stanza() {
	local -n names=${1,}s

	if [[ -n ${fields["$2|"]-} ]]; then
		die "$3: '$2' is defined already, at ${fields["$2|"]}"
	fi
	fields["$2|"]=$3
	names+=("$2")
}

# contains WORD LIST...
contains() {
	[[ " ${*:2} " == *" $1 "* ]]
}

# names_lab LAB WORD...: one of the words is that lab, its base or its architecture.
names_lab() {
	contains "$1" "${@:2}" || contains "${1%/*}" "${@:2}" || contains "${1#*/}" "${@:2}"
}

# field STANZA FIELD [LAB]: set $values to those that hold there, and $value to the
# last of them.
field() {
	local rest=${fields["$1|$2"]-} line

	values=() value=''
	while [[ -n $rest ]]; do
		line=${rest%%$'\n'*} rest=${rest#*$'\n'}
		if [[ $line == '|'* ]] || names_lab "${3:-none}" "${line%%|*}"; then
			value=${line#*|}
			values+=("$value")
		fi
	done
}

read_measurements() {
	read_stanzas results/measurements Labs Switch Timed Rounds Boot Prepare Run Workloads
}

# load_measurement NAME LAB: set the variables that describe it there.
load_measurement() {
	folder=results/$2/$1
	field "$1" Switch "$2" && switch=$value
	field "$1" Timed "$2" && timed=$value
	field "$1" Rounds "$2" && rounds=${value:-1}
	field "$1" Prepare "$2" && preparations=("${values[@]}")
	field "$1" Run "$2" && runs=("${values[@]}")
	field "$1" Workloads "$2" && read -ra workloads <<<"$value"
	field "$1" Boot "$2" && read -ra boot_options <<<"${values[*]}"
	boot_options=(--arch "${2#*/}" --append kvm.check_stage2=0 "${boot_options[@]}")
	workload_options=("--arch=${2#*/}" "--runs=$rounds" "${workloads[@]}")
	if [[ -n $switch ]]; then
		sides=(off on) kernels=(patched)
	else
		sides=(stock patched) kernels=(stock patched)
	fi
}

# list_boot KERNEL: set $boot_lines to what the loaded measurement runs on it, and
# $line_sides to the side that gets the records of each line.
list_boot() {
	local line

	boot_lines=() line_sides=()
	for line in "${preparations[@]}"; do
		boot_lines+=("$line") line_sides+=(preparation)
	done
	for line in "${runs[@]}"; do
		if [[ -n $switch ]]; then
			boot_lines+=("unstall-runner $line --switch=$switch="{0,1})
			line_sides+=(off on)
		else
			boot_lines+=("unstall-runner $line") line_sides+=("$1")
		fi
	done
}

# print_commands LAB: what the loaded measurement amounts to, as one would type it.
print_commands() {
	local kernel

	if ((${#workloads[@]})); then
		echo "BASE=${1%/*} workloads/run ${workload_options[*]}"
		return
	fi
	for kernel in "${kernels[@]}"; do
		list_boot "$kernel"
		echo "BASE=${1%/*} lab/boot --kernel $kernel ${boot_options[*]} -- ${boot_lines[*]@Q}"
	done
}
