# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# How a script names itself, and reports progress and errors.

top=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
program=$(readlink -f "$0")
program=${program#"$top"/}
lab_installed=''
if [[ -e $top/installed.mk ]]; then
	lab_installed=1
fi

# Print text $1 with each script named as the user types it. In an installed lab,
# the scripts are jobs of "unstall lab".
as_typed() {
	if [[ -n $lab_installed ]]; then
		sed -E 's#(^| )kernel/deb\b#\1unstall lab kernel-deb#g
			s#(^| )workloads/run\b#\1unstall lab workloads#g
			s#(^| )(lab/(boot|compare|fetch|host|kernel|setup)|kernel/(apply|group))\b#\1unstall lab \3\4#g' <<<"$1"
	else
		printf '%s\n' "$1"
	fi
}

# Print the arguments as one line that a shell reads back as the same words.
quote_words() {
	local LC_ALL=C word quoted=()

	for word; do
		if [[ $word =~ ^[[:alnum:]/_.,:=+@-]+$ ]]; then
			quoted+=("$word")
		else
			quoted+=("${word@Q}")
		fi
	done
	printf '%s\n' "${quoted[*]}"
}

say() {
	as_typed "$program: $*" >&2
}

# quit STATUS MESSAGE [HINT]
quit() {
	say "$2"
	if [[ -n ${3-} ]]; then
		as_typed "hint: $3" >&2
	fi
	exit "$1"
}

die() {
	quit 1 "$@"
}

misuse() {
	quit 2 "$@"
}
