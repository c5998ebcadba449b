# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154
#
# The record of check-deep's passes. Each unit has a folder in the cache, with a
# file for each key that it has passed under. So a shortened run never replaces a
# full one, and going back to an older commit finds that commit's passes.

passes=$cache/passes/$linux_base

# The units that this run did not repeat.
nr_current=0

pass_folder() {
	echo "$passes/$kind-$arch-${name//[^[:alnum:]._]/-}"
}

# record_pass FILE TEXT
record_pass() {
	mkdir -p "${1%/*}"
	echo "$2" >"$1.$$"
	mv "$1.$$" "$1"
}

# Run the loaded unit, unless it is current, and record it if it passes whole.
resume_unit() {
	local key record

	key=$(unit_key) || key=''
	record=$(pass_folder)/$key.pass
	if [[ -f $record && $mode != force ]]; then
		echo "# $label: current, so not run now ($(<"$record"))"
		nr_current=$((nr_current + 1))
		return
	fi

	# A run takes hours, in which the sources may change.
	drop_objects_of_other_settings
	project_make all unit
	run_unit
	take_snapshot
	if ((${#unit_failures[@]})); then
		rm -f "$record"
	elif [[ -n $filtered ]]; then
		echo "# not recorded: LAB_KERNELS lacks a kernel that some of its tests need"
	elif [[ -z $key ]]; then
		echo "# not recorded: cannot tell what it tested"
	elif [[ $(unit_key) != "$key" ]]; then
		echo "# not recorded: what it tests changed while it ran"
	else
		record_pass "$record" \
			"$unit_passed passed, $unit_skipped skipped on $(date -u '+%F %R UTC')"
	fi
}

# Print current, skipped, stale or never, for the loaded unit.
unit_state() {
	local folder records key

	folder=$(pass_folder)
	records=("$folder"/*.pass)
	if ((${#records[@]} == 0)); then
		echo never
	elif ! key=$(unit_key) || [[ ! -f $folder/$key.pass ]]; then
		echo stale
	elif [[ $(<"$folder/$key.pass") == '0 passed'* ]]; then
		echo skipped
	else
		echo current
	fi
}

# Print the state of each of $units, with a column for each architecture. Fail if
# any has yet to be run.
print_table() {
	local columns=("${LAB_ARCHS[@]}" other) rows=() unit row column state
	local -A cells=() has_row=() nr=([current]=0 [skipped]=0 [stale]=0 [never]=0)

	for unit in "${units[@]}"; do
		load_unit "$unit"
		row=${label% on "$arch"}
		if [[ -z ${has_row[$row]-} ]]; then
			rows+=("$row")
			has_row[$row]=1
		fi
		state=$(unit_state)
		cells[$arch $row]=$state
		nr[$state]=$((nr[$state] + 1))
	done

	printf '%-9s' "${columns[@]}"
	echo "Linux $linux_base"
	for row in "${rows[@]}"; do
		for column in "${columns[@]}"; do
			printf '%-9s' "${cells[$column $row]:--}"
		done
		printf '%s\n' "$row"
	done
	# shellcheck disable=SC2046 # names
	print_settings $(settings_in tests/{lab,deep,quick}/*.{bats,bash}) | sed -n '/=/s/^/with /p'
	echo "units: ${nr[current]} current, ${nr[stale]} stale, ${nr[never]} never run," \
		"${nr[skipped]} with every test skipped"
	((nr[stale] + nr[never] == 0))
}
