#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# unstall record and unstall report, with real journal files on a mock host.
# shellcheck disable=SC2016,SC2030,SC2031

load cli
load mock-host
load mock-probes

EPISODE=6c1f0b5e8d2a4f7c9b3e5a7d41c8e902
PULSE=b84d27a93e6f4c15a0d9c2f7e5138b6a
BOOT=01234567-89ab-cdef-0123-456789abcdef
S=1000000

setup_file() {
	build_mock_probes
}

setup() {
	mock_timed_host
	put proc/sys/kernel/random/boot_id $BOOT
	mock_process 7 unstall record
	export TZ=UTC
	now=$EPOCHSECONDS
}

teardown() {
	if [[ -n ${recorder-} ]]; then
		kill -KILL "$recorder" 2>/dev/null || true
	fi
}

# entry AGE FIELD...: one that was written so many seconds ago.
entry() {
	printf '%s\n' "__REALTIME_TIMESTAMP=$(((now - $1) * S))" "_UID=${WRITER:-0}" \
		"_BOOT_ID=${BOOT//-/}" "${@:2}" '' >>entries
}

# pulse AGE AGE_OF_RUN STOPPED [FIELD]
pulse() {
	entry "$1" MESSAGE_ID=$PULSE "UNSTALL_BEGAN_USEC=$(((now - $2) * S))" "UNSTALL_STOPPED=$3" \
		_PID=7 _COMM=unstall "${@:4}"
}

# episode AGE NAME CAUSE LOST [AVOIDABLE [VCPUS]]: of 100 seconds, which ended then.
episode() {
	entry "$1" MESSAGE_ID=$EPISODE "UNSTALL_VM=$2" UNSTALL_ID=11-9 UNSTALL_PID=11 \
		"UNSTALL_VCPUS=${6:-1}" "UNSTALL_BEGAN_USEC=$(((now - $1 - 100) * S))" \
		UNSTALL_LENGTH_USEC=$((100 * S)) UNSTALL_WORST_USEC=2500 \
		"UNSTALL_LOST_USEC=$(($4 * S))" "UNSTALL_LOST_$3_USEC=$(($4 * S))" \
		${5:+"UNSTALL_AVOIDABLE_USEC=$(($5 * S))"}
}

# Makes the entries so far into the host's journal.
store() {
	rm -rf root/var/log/journal
	mkdir -p root/var/log/journal
	/lib/systemd/systemd-journal-remote --output "$PWD/root/var/log/journal/a.journal" - <entries
}

start_recorder() {
	rm -f u.prom
	unstall record --interval 0.1 --output u.prom 3>&- &
	recorder=$!
	await test -e u.prom
}

stop_recorder() {
	kill "$recorder"
	wait "$recorder" || [ $? = 143 ]
}

@test "what record saw is in the report, even if it was stopped in mid-episode" {
	[[ $(uname -m) == @(x86_64|aarch64) ]] || skip 'there is no BPF program for this machine'
	mock_stock 11 "$ODD_NAME"
	mock_stock 12 calm
	start_recorder
	note 11 111 refault protect 3000000000
	stop_recorder
	grep -Fx 'unstall_vm_stall_seconds_total{vm="calm",id="12-9",cause="protect"} 0' u.prom
	start_recorder
	note 11 111 other swap-in 1000000000
	stop_recorder
	store

	run -0 unstall report --json
	holds --arg name "$ODD_TEXT" '[.episodes[] | .name, .cause, .worst_stall_seconds] ==
		[$name, "protect", 3, $name, "swap-in", 1]'
	holds '.patched_kernel | .worth_it == "yes" and (.estimated_percent - 75 | fabs) < 10'
}

@test "without the probes, record keeps waits for a CPU, and report says that is all" {
	mock_stock 11 web
	MOCK_LOAD_ERROR=1 start_recorder
	mock_vcpu 11 111 5 2000000000
	stop_recorder
	store
	run -3 unstall report
	row '.* >[0-9.]+ [0-9.]+s - cpu-wait web'
	has 'only waits for a CPU were recorded'
	has 'worth it here? Unknown'
}

@test "record goes on without the folder for its metrics, but not without a journal" {
	unstall record --interval 10ms --output absent/u.prom 2>errors 3>&- &
	recorder=$!
	await grep -q absent/u.prom errors
	stop_recorder
	[ "$(wc -l <errors)" = 1 ]
	grep -x 'MESSAGE=no longer watching for stalls' entries

	rm root/run/systemd/journal/socket
	run -1 limited unstall record
	has 'systemd-journald is not running'
}

@test "the metrics have the worst stall since they were last written, but not an earlier VM's" {
	[[ $(uname -m) == @(x86_64|aarch64) ]] || skip 'there is no BPF program for this machine'
	mock_stock 11 web
	mock_stock 12 db
	start_recorder
	note 11 111 refault protect 3000000000
	note 12 112 refault protect 3000000000
	await grep -qx UNSTALL_VM=db entries
	printf '%s\0' qemu-system-x86_64 -name heir >root/proc/12/cmdline
	mock_started 12 2000
	await grep -Fx 'unstall_vm_worst_stall_seconds{vm="web",id="11-9"} 3' u.prom
	await grep -F 'unstall_vm_worst_stall_seconds{vm="heir"' u.prom
	grep -Fx 'unstall_vm_worst_stall_seconds{vm="heir",id="12-9"} 0' u.prom
}

@test "a second recorder is refused, but not after the first was killed" {
	start_recorder
	run -1 limited unstall record
	has "another 'unstall record' is running"
	kill -KILL "$recorder"
	wait "$recorder" || true
	start_recorder
}

@test "the time since a recorder was last heard of counts only while it lives" {
	pulse 900 900 0
	store
	run -0 unstall report --json
	holds '.watched_seconds >= 900'

	put proc/sys/kernel/random/boot_id "${BOOT//0/1}"
	run -3 unstall report
	put proc/sys/kernel/random/boot_id $BOOT
	mock_process 7 bash
	run -3 unstall report
	rm -r root/proc/7
	run -3 unstall report
}

@test "the time in which the host slept was not watched" {
	pulse 50000 50000 0
	pulse 10 50000 1
	store
	run -0 unstall report --json
	holds '.watched_seconds | . >= 3600 and . < 3700'
}

@test "report knows a VM as top does, and has no answer for one without episodes" {
	mock_vm 11 /usr/bin/kvm -id 104 -name "$ODD_NAME"
	mock_vcpu 11 111
	MOCK_LOAD_ERROR=1 start_recorder
	mock_vcpu 11 111 5 2000000000
	stop_recorder
	store
	for name in "$ODD_NAME" "$ODD_TEXT" 11 11-9 104; do
		run unstall report --json "$name"
		holds '.episodes | length == 1'
	done

	rm entries
	pulse 900 900 0
	episode 500 web PROTECT 50 50
	store
	for name in wbe 0; do
		run -3 unstall report --json $name
		holds --arg name $name '.patched_kernel | .worth_it == "unknown" and
			(.reason | contains("no episode of " + $name))'
	done
}

@test "the report lists the episodes of a time and a VM, in order" {
	pulse 200000 200000 0
	episode 100000 web KSM 10 0
	episode 7200 db SWAP_IN 20 0
	episode 600 web CPU_WAIT 30 0
	store
	run -0 unstall report
	row 'BEGAN LENGTH STALL% LOST WORST CAUSE NAME'
	row "$(date -d @$((now - 7300)) +%FT%T) 100s 20.0 20.0s 2.5ms swap-in db"
	has '2 episodes since'

	causes() {
		unstall report --json "$@" | jq -r '[.episodes[].cause] | join(" ")'
	}
	for since in 2d -2d '2 days ago' 1w "$(date -d @$((now - 100050)) '+%F %T')"; do
		[ "$(causes --since "$since")" = 'ksm swap-in cpu-wait' ]
	done
	[ "$(causes --since 90min)" = cpu-wait ]
	[ "$(causes --since 2d --until 1h)" = 'ksm swap-in' ]
	[ "$(causes --since 2d web)" = 'ksm cpu-wait' ]
}

# worth ANSWER PERCENT
worth() {
	store
	run unstall report --json
	holds --arg answer "$1" --argjson percent "$2" \
		'.patched_kernel | .worth_it == $answer and .estimated_percent == $percent'
	run unstall check --json
	holds --arg answer "$1" '.patched_kernel.worth_it == $answer'
}

@test "the patched kernel is worth it by the share of vCPU time that it would save" {
	pulse 900 900 0
	worth no null
	episode 500 web SWAP_IN 50 0
	worth no 0
	run -0 unstall report
	has 'worth it here? No: by our estimate'
	episode 400 db PROTECT 30 25
	worth partly 31
	episode 300 large PROTECT 10 10 12
	worth yes 73
	run unstall check
	has 'worth it here? Yes: by our estimate'
}

@test "a host that has the patched kernel is told so" {
	pulse 900 900 0
	episode 500 web SWAP_IN 50
	put sys/module/kvm/parameters/lockless_aging Y
	worth running null
}

@test "episodes whose causes were hidden give no answer" {
	pulse 900 900 0
	episode 500 web UNEXPLAINED 50
	worth unknown null
	has kptr_restrict
}

@test "no episodes is an answer only for a time that was recorded" {
	run -3 unstall report
	has 'nothing was recorded'
	has 'systemctl enable --now unstall-record'
	pulse 9000 9000 0
	pulse 7200 9000 1
	store
	run -0 unstall report
	has '0 episodes since'
	has 'in 30 minutes of recording'
	run -3 unstall report --since 1h

	# A recorder that was killed does not go on counting.
	pulse 5000 5000 0
	store
	run -3 unstall report --since 1h
}

@test "entries that are forged or garbled are left out, and a new cause still counts" {
	pulse 900 900 0
	WRITER=1000 episode 500 forged KSM 10 0
	entry 450 MESSAGE_ID=$EPISODE UNSTALL_VM=cut UNSTALL_LENGTH_USEC=-1
	episode 400 $'new\e[2J' COSMIC_RAYS 10 0
	store
	run -0 unstall report
	lacks forged
	row '.* 10.0 10.0s 2.5ms unexplained new\\x1b\[2J'
	has 'could not be read: 1'
}

@test "the plot has a row for each VM and a key for each cause, as text" {
	episode 900 "a'b\`touch run\`%s<c" KSM 10 0
	episode 300 db DIRTY_LOG 90 0
	store
	run -0 unstall report --plot p.svg
	xmllint --noout p.svg
	for text in "a'b\`touch run\`%s&lt;c" '>db<' '>ksm<' '>dirty-log<'; do
		grep -qF -- "$text" p.svg
	done
	[ ! -e run ]
	run -1 unstall report --since 1min --plot none.svg
	has 'nothing to plot'
	[ ! -e none.svg ]
}

@test "bad options are misuse" {
	for option in --since={,5,2parsecs,2027-02-30,25:00} --until=soon; do
		run -2 unstall report "$option"
		has "'${option#*=}'"
	done
	run -2 unstall report --since 1h --until 2h
	run -2 unstall report web db
	for option in --threshold={0,101,nan,5x} --interval=0 extra; do
		run -2 limited unstall record "$option"
	done
}
