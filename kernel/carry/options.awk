# SPDX-License-Identifier: GPL-2.0-only
#
# usage, in a Linux tree: awk -v srcarch=x86 -f options.awk
#
# Print a line for each option that a user can set: its name, its type, and what
# it cannot be on without. That is a list of NAME or NAME=y. Alternatives and
# negations are left out, since no one option is the way to meet them.

function necessary(expression,    terms, n, i, list) {
	sub(/#.*/, "", expression)
	while (gsub(/\([^()]*\)/, "?", expression))
		continue
	if (expression ~ /\|\||[ \t]if[ \t]/)
		return ""
	gsub(/[ \t]/, "", expression)
	n = split(expression, terms, "&&")
	for (i = 1; i <= n; i++)
		if (terms[i] ~ /^[A-Za-z0-9_]+(=y)?$/)
			list = list " " terms[i]
	return list
}

function end_option(    i, list) {
	if (name != "" && has_prompt) {
		for (i = 1; i <= depth; i++)
			list = list block_needs[i]
		print name, (type == "" ? "bool" : type) list needs
	}
	name = type = needs = has_prompt = ""
}

function indent(line) {
	match(line, /^[ \t]*/)
	line = substr(line, 1, RLENGTH)
	gsub(/ *\t/, "        ", line)
	return length(line)
}

function read_statement(    file) {
	if ($1 ~ /^(config|menuconfig|comment|source|(end)?(if|menu|choice))$/) {
		end_option()
		in_block_head = $1 == "menu" || $1 == "choice"
	}
	if ($1 == "config" || $1 == "menuconfig") {
		name = $2
	} else if ($1 == "if") {
		$1 = ""
		block_needs[++depth] = necessary($0)
	} else if ($1 == "menu" || $1 == "choice") {
		block_needs[++depth] = ""
	} else if ($1 ~ /^end(if|menu|choice)$/) {
		depth--
	} else if ($1 == "depends") {
		$1 = $2 = ""
		if (in_block_head)
			block_needs[depth] = block_needs[depth] necessary($0)
		else
			needs = needs necessary($0)
	} else if ($1 ~ /^(def_)?(bool|tristate)$|^(prompt|int|hex|string)$/) {
		if ($2 ~ /^["']/)
			has_prompt = 1
		sub(/^def_/, "", $1)
		if ($1 != "prompt")
			type = $1
	} else if ($1 == "source") {
		file = $2
		gsub(/"/, "", file)
		sub(/\$\(SRCARCH\)/, srcarch, file)
		read_file(file)
	}
}

# Help text ends at the first line that is indented less than its own first.
function read_file(file,    more, in_help, help_indent) {
	while ((getline <file) > 0) {
		if (!NF)
			continue
		if (in_help && !help_indent)
			help_indent = indent($0)
		if (help_indent && indent($0) >= help_indent)
			continue
		help_indent = 0
		in_help = $1 == "help"
		while (sub(/\\$/, "") && (getline more <file) > 0)
			$0 = $0 more
		read_statement()
	}
	close(file)
	end_option()
}

BEGIN {
	read_file("Kconfig")
}
