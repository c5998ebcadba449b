# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Bash completion. Commands, options and scenarios come from the program's help.

_unstall_words() {
	mapfile -t COMPREPLY < <(compgen -W "$1" -- "$current")
}

_unstall_commands() {
	"$@" --help | sed -n 's/^  \([a-z][a-z-]*\) .*/\1/p'
}

_unstall() {
	local program=$1 current=${2#=} previous=$3 command=${COMP_WORDS[1]}
	local help=("$command")

	COMPREPLY=()
	# Bash splits --sort=z into three words.
	if [[ $previous == = ]]; then
		previous=${COMP_WORDS[COMP_CWORD - 2]}
	fi
	if [[ $command == @(bench|lab) ]] && ((COMP_CWORD > 2)) &&
		[[ ${COMP_WORDS[2]} != -* ]]; then
		help+=("${COMP_WORDS[2]}")
	fi

	if ((COMP_CWORD == 1)); then
		_unstall_words "--help --version $(_unstall_commands "$program")"
	elif [[ $command == lab ]] && ((COMP_CWORD == 2)); then
		_unstall_words "--help $(_unstall_commands "$program" lab)"
	elif [[ $current == -* ]]; then
		_unstall_words "--help $({
			"$program" "$command" --help
			"$program" "${help[@]}" --help
		} 2>/dev/null | grep -Eo '(^ +(-., )?|\[)--[a-z-]+' |
			grep -Eo -- '--[a-z-]+' | sort -u)"
	elif [[ $previous == --sort ]]; then
		_unstall_words 'stall worst faults retries invalidations zapped aged waits
			cause name pid'
	elif [[ $previous == @(--since|--until) ]]; then
		_unstall_words 'today yesterday'
	elif [[ ${help[*]} == 'lab host' && $previous == --kernel ]]; then
		_unstall_words '6.1 6.12 7.3 patched'
	elif [[ ${help[*]} == 'lab host' && $previous == --arch ]]; then
		_unstall_words 'x86_64 arm64'
	elif [[ ${help[*]} == bench && $previous == @(bench|--all|--force|--dry-run) ]]; then
		_unstall_words "$("$program" bench --list 2>/dev/null | cut -sf1)"
	fi
}

# Anything else is a file name.
complete -o default -F _unstall unstall
