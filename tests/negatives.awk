# SPDX-License-Identifier: GPL-2.0-only
#
# Find shell statements of the form "not A, or B", which mean "if A, then B". An
# assertion such as [[ -z $errors ]] || die is plain enough, and so is the
# condition of an if or a loop.

function is_double_negative(text) {
	if (text ~ /^! .*\|\|/ || text ~ /^\[\[ ! .*\]\] +\|\|/ || text ~ /^\(\( *!.*\)\) +\|\|/)
		return 1
	return text ~ /^\[\[ (.* \|\| )?(-z|[^ ]+ !=) .*\]\] +\|\|/ &&
		text !~ /\]\] +\|\| +(die|fail|misuse|bad_usage|quit) /
}

# Join a statement's lines.
{
	sub(/^[ \t]+/, "")
	if (statement == "")
		first = FNR
	statement = statement $0 " "
}

/(\|\||&&)$/ { next }

{
	if (is_double_negative(statement)) {
		print FILENAME ":" first ": write this with if: " statement
		found = 1
	}
	statement = ""
}

END { exit found }
