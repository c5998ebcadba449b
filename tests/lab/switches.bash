# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# The series' switches, as lib/switches.c lists them.

SWITCH_TABLE=$(realpath "${BASH_SOURCE[0]%/*}/../../lib/switches.c")

switch_names() {
	sed -En 's/^\t[A-Z_]+\((\w+)[,)].*/\1/p' "$SWITCH_TABLE"
}

# The files of those switches that are module parameters.
switch_parameters() {
	sed -En 's#^\t(MMU_NOTIFIER|KVM)\((\w+)\),$#/sys/module/\L\1/parameters/\2#p' \
		"$SWITCH_TABLE"
}

# switch_parameter NAME
switch_parameter() {
	switch_parameters | grep "/$1\$"
}

# The names of those that do something on the lab's $LAB_ARCH.
effective_switches() {
	if [[ $LAB_ARCH == x86_64 ]]; then
		switch_names
	else
		switch_names | grep -vxE 'precise_async_pf|lazy_upgrade_flush'
	fi
}
