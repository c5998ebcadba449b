# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154
#
# Follow the console of a host that lab/boot has started: sort init's reports
# into the results, answer them, and watch the kernel's log and the time.

GRACE_SECONDS=${LAB_GRACE_SECONDS:-10}

tell_init() {
	echo "$1" >&"$to_host"
}

end_command() {
	local number=$1 status=$2

	if [[ $(stat -c %s "$out/$number".{out,err}) == "$3"$'\n'"$4" ]]; then
		echo "$status" >"$out/$number.status"
	else
		conclude missing "output of command $number was lost on the console"
	fi
}

# The reports are described in init.c.
handle_report() {
	local kind=${1%% *} rest=${1#* } number

	number=${rest%% *}
	case $kind in
	start)
		current=$number
		touch "$out/$number".{out,err,log}
		echo "$program: command $number: ${commands[number - 1]}" >&"$console"
		;;
	out | err) printf %b "${rest#* }" >>"$out/$number.$kind" ;;
	status)
		# shellcheck disable=SC2086 # four numbers
		end_command $rest
		;;
	sync) tell_init a ;;
	error) conclude missing "init failed: $rest" ;;
	verdict)
		judge_end $((number & ~expected_taint))
		finished=1
		;;
	esac
}

handle_line() {
	local line=${1//$'\r'/}

	if [[ $line == \[* ]]; then
		line=${line#*] }
	fi
	if [[ $line == '@lab '* ]]; then
		handle_report "${line#@lab }"
		return
	fi
	printf '%s\n' "$line" >&"$console"
	if ((current)); then
		printf '%s\n' "$line" >>"$out/$current.log"
	fi
	judge_kernel_line "$line"
	if is_panic "$line"; then
		# Long enough for the backtrace, should the machine not reset.
		deadline=$((SECONDS + 2)) stopping=1
	fi
}

# The console has ended. An emulator that crashed leaves nothing but its status.
judge_exit() {
	local status=0

	wait "$qemu_pid" 2>/dev/null || status=$?
	qemu_pid=''
	conclude missing "the emulator ended with status $status and without a verdict"
}

# When time is up, init gets a moment to send what the command has printed. Under
# gdb, time is never up.
follow_console() {
	local deadline=$((SECONDS + timeout)) finished='' stopping='' current=0
	local line part='' status

	while [[ -z $finished ]]; do
		if [[ -z $gdb ]] && ((SECONDS > deadline)); then
			if [[ -n $stopping ]]; then
				break
			fi
			conclude timeout "timeout after $timeout s, at command $current of ${#commands[@]}"
			tell_init s
			deadline=$((SECONDS + GRACE_SECONDS)) stopping=1
		fi
		status=0
		IFS='' read -r -t 1 -u "$from_host" line || status=$?
		part+=$line
		# A status above 128 is read's timeout; any other is the end of the output.
		if ((status > 128)); then
			continue
		fi
		handle_line "$part"
		part=''
		if ((status)); then
			judge_exit
			break
		fi
	done
}

# Run the command in $launch. It prints the console, and takes init's input from
# the pipe $stage/to, which is also its standard input.
run_host() {
	local LC_ALL=C

	# Open at both ends, so that a write cannot fail once the emulator has gone.
	exec {to_host}<>"$stage/to" {console}>"$out/console.log"
	setpriv --pdeathsig KILL "${launch[@]}" <"$stage/to" &>"$stage/from" &
	qemu_pid=$!
	exec {from_host}<"$stage/from"
	follow_console
}
