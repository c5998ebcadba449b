# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2016
#
# Runs inside an emulated host, for host-workarounds.bats. Each case applies a
# workaround as unstall check prints it and then undoes it, and prints a line of
# JSON for each stall before, between and after.
set -euo pipefail
shopt -s inherit_errexit

KSM=/sys/kernel/mm/ksm
TRACING=/sys/kernel/tracing
# A stall is watched until it has struck this often.
ENOUGH=10

# field STALL KEY: from the last report, with wrapped lines joined.
field() {
	awk -v stall="$1:" -v key="$2" '
	/^[a-z]/ { ours = index($0, " " stall " ") == 16 }
	/^  [a-z]/ { wanted = ours && $1 == key }
	/^ / && wanted { text = text blank substr($0, 17); blank = " " }
	END { print text }' /tmp/report
}

verdict() {
	awk -v stall="$1:" 'index($0, " " stall " ") == 16 && /^[a-z]/ {
		state = substr($0, 1, 15)
		sub(/ +$/, "", state)
		print state
	}' /tmp/report
}

# step NAME MEASURE STALL...: MEASURE prints a count for each stall, on one line.
step() {
	local counts stall n=0

	counts=$($2 "$1")
	read -ra counts <<<"$counts"
	unstall check >/tmp/report || :
	for stall in "${@:3}"; do
		jq -cn --arg step "$1" --arg stall "$stall" --arg state "$(verdict "$stall")" \
			--arg workaround "$(field "$stall" workaround)" \
			--argjson count "${counts[n++]}" '$ARGS.named'
	done
}

# cycle PERFORM MEASURE STALL...: the stalls share their workaround.
cycle() {
	local workaround undo

	step before "${@:2}"
	workaround=$(field "$3" workaround) undo=$(field "$3" undo)
	$1 "$workaround" >&2
	step applied "${@:2}"
	$1 "$undo" >&2
	step undone "${@:2}"
}

in_shell() {
	sh -c "$1"
}

# The series' switches, on the patched kernel

# sample PHASE METRIC SCENARIO [OPTION]...
sample() {
	unstall-runner "${@:3}" | sed -n "s/^sample phase=$1 .* $2=\([^ ]*\).*/\1/p"
}

# measure_with_runner STALL
measure_with_runner() {
	case $1 in
	aging-batch) sample counted calls_per_page aging --size=4M --repeats=1 ;;
	swap-in) sample read copies_per_page swapin --size=1M --repeats=1 --loop-swap --pages=shared ;;
	*) sample "$1" '[a-z_]*' probe ;;
	esac
}

# switched_off STALL FILE OFF
switched_off() {
	local on

	on=$(<"$2")
	echo "$3" >"$2"
	cycle in_shell "measure_with_runner $1" "$1"
	echo "$on" >"$2"
}

# A thread scans only after it has run for a period, which an idle guest is slow to do.
hurry_numa_balancing() {
	local file

	for file in scan_delay_ms scan_period_min_ms scan_period_max_ms; do
		echo 20 >"/sys/kernel/debug/sched/numa_balancing/$file"
	done
	echo 1 >/proc/sys/kernel/numa_balancing
}

with_numa_balancing() {
	hurry_numa_balancing
	"$@"
	echo 0 >/proc/sys/kernel/numa_balancing
}

# The host's settings, on Debian with libvirt's two guests

guests_run() {
	guest-latency web "$1" >&2
}

# growth COUNTER STEP: how far it rises while the guests run. With the workaround
# applied, they run for twice as many reports as the stall took to show before.
growth() {
	local start reports=2

	start=$($1)
	if [[ $2 == applied ]]; then
		guests_run $((2 * $(</tmp/reports)))
	else
		guests_run $reports
		while (($($1) - start < ENOUGH && reports < 100)); do
			guests_run 2
			reports=$((reports + 2))
		done
		echo $reports >/tmp/reports
	fi
	echo $(($($1) - start))
}

vmstat() {
	awk -v name="$1" '$1 == name { print $2 }' /proc/vmstat
}

# trace EVENT [FILTER]: start counting one of KVM's.
trace() {
	echo "${2-0}" >"$TRACING/events/kvm/$1/filter"
	echo 1 >"$TRACING/events/kvm/$1/enable"
}

traced() {
	grep -c " $1: " $TRACING/trace || :
}

stop_tracing() {
	echo >$TRACING/set_event
	echo >$TRACING/trace
}

# The scanner's calls to KVM, which cover more than the one page of a migration.
scans_of_guests() {
	local start end count=0

	while read -r start end; do
		((end - start <= 2 << 20)) || count=$((count + 1))
	done < <(awk '/ kvm_unmap_hva_range: / { print $(NF - 2), $NF }' $TRACING/trace)
	echo $count
}

measure_scans() {
	trace kvm_unmap_hva_range
	growth scans_of_guests "$1"
	stop_tracing
}

numa_balancing() {
	hurry_numa_balancing
	cycle in_shell measure_scans numa-scan
	echo 0 >/proc/sys/kernel/numa_balancing
}

# Only QEMU offers memory to KSM, so these are guests' writes to merged pages.
copies() {
	vmstat cow_ksm
}

# KSM first gets the time to merge a good part of what the two guests have in common.
measure_copies() {
	local deadline=$((SECONDS + 600))

	while [[ $1 != applied ]] && (($(<$KSM/pages_sharing) < 2048 && SECONDS < deadline)); do
		sleep 3
	done
	growth copies "$1"
}

ksm_by_hand() {
	echo 10000 >$KSM/pages_to_scan
	echo 1 >$KSM/run
	cycle in_shell measure_copies ksm
}

# It is set to want KSM on, and to look every two seconds instead of every minute.
ksm_by_ksmtuned() {
	printf '%s\n' KSM_MONITOR_INTERVAL=2 KSM_THRES_COEF=100 \
		KSM_NPAGES_{MIN,MAX}=10000 >>/etc/ksmtuned.conf
	systemctl start ksmtuned
	cycle in_shell measure_copies ksm
	systemctl stop ksmtuned
}

# After either of those. Stopping KSM leaves the stall, and the verdict must say so.
ksm_stopped() {
	echo 0 >$KSM/run
	step before measure_copies ksm
	in_shell "$(field ksm workaround)"
	step applied measure_copies ksm
}

pid_of_web() {
	cat /run/libvirt/qemu/web.pid
}

# Reclaims for the VM's own limit and for its parent's. A guest whose memory is
# locked has none to give, which fails the write.
measure_reclaim() {
	local scope cgroup calls

	scope=/sys/fs/cgroup$(cut -d : -f 3 "/proc/$(pid_of_web)/cgroup")
	scope=${scope%.scope/*}.scope
	trace kvm_age_hva
	trace kvm_try_async_get_page
	for cgroup in "$scope" "${scope%/*}"; do
		echo 64M 2>/dev/null >"$cgroup/memory.reclaim" || :
		guests_run 3
	done
	calls=$(traced kvm_age_hva)
	echo "$calls $calls $(traced kvm_try_async_get_page)"
	stop_tracing
}

# Does what the text says: gives the VM the XML in it, or none, and restarts it.
restart_web() {
	local xml option

	xml=$(grep -o '<.*>' <<<"$1") || :
	option=$(grep -o -e '-overcommit [^ ]*' <<<"$1") || :
	sed "s|</domain>|$xml&|" /lab/guests/web.xml >/tmp/web.xml
	virsh --quiet 'destroy web; undefine web; define /tmp/web.xml; start web'
	# What the text offers to QEMU's own users is what libvirt has made of it.
	[[ $(tr '\0' ' ' <"/proc/$(pid_of_web)/cmdline") == *"$option"* ]]
	guests_run 1
}

reclaim() {
	echo y >/sys/kernel/mm/lru_gen/enabled
	# One guest is enough, and each start of one takes long.
	virsh --quiet destroy db
	cycle restart_web measure_reclaim aging-lock aging-batch swap-in
}

"$@"
