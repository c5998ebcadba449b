# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Tell whether other programs use this machine, before a timed measurement and
# during it. The load average cannot: it lags, and it counts our own boots.

MAX_LOAD_PERCENT=10
IDLE_ATTEMPTS=5
IDLE_SECONDS=2
# The tests make up a machine.
PROC_STAT=${RESULTS_PROC_STAT:-/proc/stat}

# Set $all_ticks to the time of all CPUs so far, and $other_ticks to how much of it
# went to anything but the commands that this shell has waited for.
read_ticks() {
	local user nice system idle iowait irq softirq stat

	read -r _ user nice system idle iowait irq softirq _ <"$PROC_STAT"
	read -r stat <"/proc/$BASHPID/stat"
	# After the name, the 14th and 15th fields are cutime and cstime.
	read -ra stat <<<"${stat##*) }"
	all_ticks=$((user + nice + system + idle + iowait + irq + softirq))
	other_ticks=$((all_ticks - idle - iowait - stat[13] - stat[14]))
}

# Set $load to the percentage that others have used since the last read_ticks.
read_load() {
	local all=$all_ticks other=$other_ticks

	read_ticks
	load=$((100 * (other_ticks - other) / (all_ticks - all + 1)))
}

await_idle_machine() {
	local attempt

	read_ticks
	for ((attempt = 0; attempt < IDLE_ATTEMPTS; attempt++)); do
		sleep "$IDLE_SECONDS"
		read_load
		if ((load <= MAX_LOAD_PERCENT)); then
			return
		fi
	done
	die "this measurement is timed, and other programs use $load% of the CPUs" \
		"run it again when they use $MAX_LOAD_PERCENT% at most"
}

check_machine_stayed_idle() {
	read_load
	if ((load > MAX_LOAD_PERCENT)); then
		die "other programs used $load% of the CPUs during this timed measurement" \
			"run it again when they use $MAX_LOAD_PERCENT% at most"
	fi
}
