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
	sed -En 's#^\t(MMU_NOTIFIER|KVM)\((\w+)\),.*#/sys/module/\L\1/parameters/\2#p' \
		"$SWITCH_TABLE"
}

# switch_parameter NAME
switch_parameter() {
	switch_parameters | grep "/$1\$"
}

# The names of those that do something on the lab's $LAB_ARCH.
effective_switches() {
	local x86_only='precise_async_pf|lazy_upgrade_flush|batch_flush'

	case $LAB_ARCH-${BASE:-7.3} in
	x86_64-*) switch_names ;;
	arm64-* | riscv64-7.3) switch_names | grep -vxE "$x86_only" ;;
	*-7.3) switch_names | grep -vxE "$x86_only|map_around" ;;
	*) switch_names | grep -vxE "$x86_only|map_around|lockless_close" ;;
	esac
}
