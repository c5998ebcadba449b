# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034,SC2154
#
# Get each row's figures from the result files. "unstall compare" works them out.

# By "ROW|LAB". A row that has no figure in a lab has no entry.
declare -A befores afters ratios
# By row: its label, with the switch or the clock that a reader must know of.
declare -A labels
# By row: the result files that its figures came from.
declare -A files_of
# By table, if it takes no rows: all that "unstall compare" prints, as Markdown.
declare -A comparisons

# Report something that makes the command fail at its end.
problem() {
	say "$1"
	status=1
}

# load_row ROW: set $measurement, $keys, and $row_labs to the labs that have it.
load_row() {
	local lab only

	field "$1" From
	read -r measurement keys <<<"$value"
	if ! contains "${measurement:-none}" "${measurements[@]}"; then
		die "${fields["$1|"]}: there is no measurement '$measurement'"
	fi
	field "$1" Only && only=$value
	field "$measurement" Labs
	row_labs=()
	for lab in $value; do
		if [[ -z $only ]] || names_lab "$lab" "$only"; then
			row_labs+=("$lab")
		fi
	done
	((${#row_labs[@]})) || die "${fields["$1|"]}: $measurement is taken in none of '$only'"
}

label_row() {
	load_row "$1"
	load_measurement "$measurement" "${row_labs[0]}"
	labels[$1]=$1${switch:+, \`$switch\` off → on}
	if [[ -n $timed && $keys =~ metric=[a-z0-9_]*_(ns|per_s) ]]; then
		labels[$1]+=' (emulated)'
	fi
}

# as_instructions VARIABLE MEDIAN: under --icount, each nanosecond is one. Thousands
# are written out, because the series changes the cost of a fault by only a few.
as_instructions() {
	local -n text=$1

	if [[ $text =~ ^[0-9]{1,2}(\.[0-9]+)?\ us(.*) ]]; then
		printf -v text '%.0f%s' "$2" "${BASH_REMATCH[2]}"
	fi
	text=${text// ns/} text=${text// us/k} text=${text// ms/M}
	text=${text// s/G}
}

# add_figures LAB: read the rows that unstall compare --tsv has printed.
add_figures() {
	local row before after ratio median_before median_after

	# Unlike tabs, bars that follow one another delimit empty fields.
	while IFS='|' read -r row before median_before _ _ _ after median_after _ _ _ ratio; do
		if [[ -z ${labels[$row]-} ]]; then
			die "a row matches more than one case in $folder: $row"
		elif [[ -z $before$after ]]; then
			problem "nothing in $folder matches the row '$row'"
			continue
		fi
		if contains --icount "${boot_options[@]}"; then
			as_instructions before "$median_before"
			as_instructions after "$median_after"
		fi
		befores["$row|$1"]=${before:-–}
		afters["$row|$1"]=${after:-–}
		ratios["$row|$1"]=${ratio/#-/–}
		files_of["$row|$1"]=$folder/${sides[1]}.json
	done < <(tr '\t' '|')
}

# find_results NAME LAB: load the measurement, and set $files to its two result
# files. Fails if they are missing.
find_results() {
	local recorded

	load_measurement "$1" "$2"
	files=("$folder/${sides[0]}.json" "$folder/${sides[1]}.json")
	if [[ ! -e ${files[0]} || ! -e ${files[1]} ]]; then
		problem "$1 has not been measured on $2; run results/measure $1 $2"
		return 1
	fi
	recorded=$(jq -r '.origin | .rounds, .commands[]' "${files[1]}")
	if [[ $recorded != "$rounds"$'\n'"$(print_commands "$2")" ]]; then
		problem "$1 has changed since it was measured on $2; run results/measure $1 $2"
	fi
}

# compare_results OPTION...: print what the command makes of $files.
compare_results() {
	if ! "$build/unstall" compare "$@" "${files[@]}" 2>"$scratch/errors"; then
		cat "$scratch/errors" >&2
		die "cannot use the files in $folder"
	fi
}

# read_rows NAME LAB ROWS
read_rows() {
	local files

	if find_results "$1" "$2"; then
		compare_results --tsv --rows <(echo "$3") >"$scratch/figures"
		add_figures "$2" <"$scratch/figures"
	fi
}

# read_comparison TABLE NAME LAB
read_comparison() {
	local files

	comparisons[$1]='This has not been measured.'
	if ! find_results "$2" "$3"; then
		return 0
	fi
	comparisons[$1]=$(compare_results --markdown)
	files_of["$1|$3"]=${files[1]}
	if [[ $(compare_results --tsv) == *$'\t\t'* ]]; then
		problem "the files in $folder lack a figure of the table '$1'"
	fi
}

read_figures() {
	local table row name lab
	local -A wanted shown

	for table in "${tables[@]}"; do
		field "$table" From
		if [[ -n $value ]]; then
			load_row "$table"
			field "$table" Labs && lab=$value
			read_comparison "$table" "$measurement" "$lab"
			shown[$measurement $lab]=1
		fi
	done
	for row in "${rows[@]}"; do
		label_row "$row"
		for lab in "${row_labs[@]}"; do
			wanted[$measurement $lab]+="$row | $keys"$'\n'
		done
	done
	for name in "${measurements[@]}"; do
		field "$name" Labs
		for lab in $value; do
			if [[ -n ${wanted[$name $lab]-} ]]; then
				read_rows "$name" "$lab" "${wanted[$name $lab]}"
			elif [[ -z ${shown[$name $lab]-} ]]; then
				die "no row shows the measurement $name on $lab"
			fi
		done
	done
}

# format_cell ROW LAB: set $cell to "before → after". A count needs no ratio.
format_cell() {
	local ratio=${ratios["$1|$2"]-}

	if [[ -z ${befores["$1|$2"]-} ]]; then
		cell=–
		return
	fi
	cell="${befores["$1|$2"]} → ${afters["$1|$2"]}"
	field "$1" From
	if [[ $ratio == *'~' ]]; then
		cell+=' ~'
	elif [[ $ratio == [0-9]* && $ratio != 1.00x* &&
		$value =~ metric=[a-z0-9_]*(_ns|ns_|_per_s) ]]; then
		cell+=" (${ratio% *})"
	fi
}
