# SPDX-License-Identifier: GPL-2.0-only
#
# usage: awk -f modules.awk MAKEFILE...
#
# Print "MODULE OPTION" for each module that an option builds, named as lsmod does.

{
	while (sub(/\\$/, " ") && (getline more) > 0)
		$0 = $0 more
}

match($0, /^[ \t]*obj-\$[({]CONFIG_[A-Za-z0-9_]+/) {
	option = substr($0, RSTART, RLENGTH)
	sub(/.*CONFIG_/, "", option)
	sub(/#.*/, "")
	sub(/^[^=]*=/, "")
	for (i = 1; i <= NF; i++) {
		module = $i
		if (!sub(/\.o$/, "", module))
			continue
		sub(/.*\//, "", module)
		gsub(/-/, "_", module)
		print module, option
	}
}
