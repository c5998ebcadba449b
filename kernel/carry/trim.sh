# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154
#
# Leave out the drivers that a host does not use. Needs carry.sh.
#
# Linux's localmodconfig chooses them. By itself it would drop every module that
# is not loaded just now, and it only warns when it loses one that is.

# The Kconfig files of drivers, and of protocols that need hardware of their own.
DRIVERS='drivers/|sound/|net/(6lowpan|atm|bluetooth|can|ieee802154|mac802|nfc|wireless)'

# The options before any driver was left out, and those that build each module.
declare -A whole options_of

# Set $loaded to the modules in $1, which is in the form of lsmod or /proc/modules.
read_lsmod() {
	local names

	[[ -r $1 && ! -d $1 ]] || misuse "cannot read LSMOD=$1" "save one with: lsmod >FILE"
	names=$(LC_ALL=C awk '{ sub(/^\357\273\277/, ""); sub(/\r$/, "") }
		!NF || ($1 == "Module" && $2 == "Size") { next }
		$1 !~ /^[A-Za-z0-9_-]+$/ || $2 !~ /^[0-9]*$/ { exit 1 }
		{ gsub(/-/, "_", $1); print $1 }' <"$1") ||
		misuse "$1 is not a list of modules" "save one with: lsmod >FILE"
	[[ -n $names ]] || misuse "$1 names no module, so it cannot tell which drivers are used"
	mapfile -t loaded <<<"$names"
}

on_demand() {
	sed 's/#.*//' "$top/kernel/carry/on-demand" | xargs -n 1
}

read_modules() {
	local module option

	while read -r module option; do
		if [[ ${whole[$option]-} == [ym] ]]; then
			options_of[$module]+=" $option"
		fi
	done < <(find "$work/tree" -path "$work/tree/tools" -prune -o -type f \
		\( -name Makefile -o -name Kbuild \) -exec awk -f "$top/kernel/carry/modules.awk" {} +)
}

# Of localmodconfig's answer, take only which modules go. It changes keys as well.
drop_unused() {
	local kept name

	kept="(?!$DRIVERS):$(on_demand | grep / | paste -sd :)"
	cp "$work/obj/.config" "$stage/whole"
	if ! deb_make LSMOD="$stage/modules" LMC_KEEP="$kept" localmodconfig </dev/null &>"$log"; then
		cat "$log" >&2
		die "cannot leave out the unused drivers" "build without LSMOD"
	fi
	read_values after "$work/obj/.config"
	for name in "${!whole[@]}"; do
		if [[ ${whole[$name]} == m ]] && ! is_on "$name"; then
			echo "# CONFIG_$name is not set"
		fi
	done | cat "$stage/whole" - >"$work/obj/.config"
	run_olddefconfig
	read_values after "$work/obj/.config"
}

check_modules_stayed() {
	local module option lost=()

	while read -r module; do
		for option in ${options_of[$module]-}; do
			if ! is_on "$option"; then
				lost+=("$module ($option)")
			fi
		done
	done <"$stage/modules"
	if ((${#lost[@]})); then
		die "leaving out drivers would also lose ${lost[*]}" "build without LSMOD"
	fi
}

report_unknown_modules() {
	local module unknown=()

	for module in "${loaded[@]}"; do
		if [[ -z ${options_of[$module]-} ]]; then
			unknown+=("$module")
		fi
	done
	report "are loaded, but this Linux builds no module of that name" "${unknown[@]}"
}

# A choice moves on when the module that it had chosen goes.
report_new_options() {
	local name new=()

	for name in "${!after[@]}"; do
		if is_on "$name" && is_settable "$name" && [[ ${whole[$name]-} != [ym] ]]; then
			new+=("$name")
		fi
	done
	report "turned on by Kconfig, in place of what was left out" "${new[@]}"
}

count_modules() {
	grep -c '=m$' "$1" || true
}

# Trim $work/obj/.config to the modules in $loaded and those that are used on demand.
trim_config() {
	read_values whole "$work/obj/.config"
	read_modules
	{
		printf '%s\n' "${loaded[@]}"
		on_demand | grep -v /
	} | sort -u >"$stage/modules"
	drop_unused
	check_modules_stayed
	say "leaving out unused drivers keeps $(count_modules "$work/obj/.config")" \
		"of $(count_modules "$stage/whole") options that are modules"
	report_new_options
	report_unknown_modules
}
