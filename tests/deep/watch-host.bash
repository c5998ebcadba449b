# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Runs inside an emulated host, for host-watch.bats. "watch-host FUNCTION ARGS..."
# calls one. Those that measure print a line of JSON for each thing tried.
set -eu

DISK=/tmp/disk
FILE=$DISK/page

# squeezed NAME COMMAND...: runs it while the host takes memory from that guest.
squeezed() {
	local group

	group=$(cut -d: -f3 "/proc/$(<"/run/libvirt/qemu/$1.pid")/cgroup")
	while sleep 0.2; do
		echo 3M >"/sys/fs/cgroup${group%/libvirt*}/memory.reclaim" || :
	done 2>/dev/null &
	"${@:2}"
	kill $!
}

# Runs our unit, and prints what node_exporter then serves of it.
scrape() {
	systemctl start prometheus-node-exporter unstall-metrics.service
	busybox wget -qO- 'http://127.0.0.1:9100/metrics?collect[]=textfile' |
		grep -E '^(unstall|node_textfile)'
}

# A file system to freeze, in place of the swap.
make_disk() {
	local device

	device=$(awk 'NR == 2 { print $1 }' /proc/swaps)
	swapoff "$device"
	mke2fs -qF -t ext2 "$device"
	mkdir $DISK
	mount "$device" $DISK
	head -c 1M /dev/zero >$FILE
	chmod 666 $FILE
}

wss() {
	exec unstall wss --window 0.1 "$@"
}

# start_vmm NAME MIB: sets $vmm to its pid.
start_vmm() {
	coproc VMM { exec vmm --name "$1" "$2" $FILE; }
	vmm=$VMM_PID
	longest_wait >/dev/null
}

stop_vmm() {
	kill "$vmm"
	wait "$vmm" || :
}

longest_wait() {
	local us

	echo >&"${VMM[1]}"
	read -r -u "${VMM[0]}" us
	echo "$us"
}

is_blocked() {
	grep -q '^State:.D' "/proc/$1/status"
}

# stick PID: as when a VMM writes to a file system that a backup has frozen. The
# write waits with the mmap lock held. Whoever then wants the lock for writing,
# as clear_refs does, shuts out every reader.
stick() {
	local address

	address=$(awk -F- "/${FILE##*/}\$/ { print \$1; exit }" "/proc/$1/maps")
	fsfreeze --freeze $DISK
	dd if=/dev/zero of="/proc/$1/mem" bs=1 count=1 seek=$((16#$address)) \
		conv=notrunc status=none &
	holders=($!)
	until grep -qs 'percpu_rwsem_wait' "/proc/$!/wchan"; do sleep 0.1; done
	echo 5 >"/proc/$1/clear_refs" &
	holders+=($!)
	until is_blocked $!; do sleep 0.1; done
}

unstick() {
	fsfreeze --unfreeze $DISK
	wait "${holders[@]}"
}

# try NAME SECONDS COMMAND...: the status of one that hangs is 124.
try() {
	local status=0

	timeout "$2" "${@:3}" >/tmp/output 2>/tmp/errors || status=$?
	jq -cn --arg name "$1" --argjson status $status --rawfile output /tmp/output \
		--rawfile errors /tmp/errors '$ARGS.named'
}

# Everything that looks at VMs, beside the stuck PID.
try_commands() {
	try control 3 cat "/proc/$1/cmdline"
	try top 60 unstall top --once --json --interval 0.5
	try metrics 60 unstall metrics --interval 0.5
	try check 60 unstall check --json
	try wss 60 bash "$0" wss "$1"
	try wss_range 60 bash "$0" wss "$1" --range 10000000-20000000
	try left 60 grep -lsx Name:.unstall /proc/[0-9]*/status
}

# A VMM that is stuck before unstall has ever seen it, then one that metrics has.
stuck_vmm() {
	start_vmm fresh 16
	stick "$vmm"
	try_commands "$vmm"
	unstick
	try freed 60 unstall metrics --interval 0.1
	stick "$vmm"
	try known 60 unstall top --once --json --interval 0.5
	unstick
	stop_vmm
}

# A VMM that gets stuck while DAMON watches it blocks the kdamond too.
stuck_under_damon() {
	local wss

	start_vmm watched 16
	try wss 120 unstall wss watched --window 10 &
	wss=$!
	until pgrep kdamond >/dev/null; do sleep 0.1; done
	stick "$vmm"
	wait $wss
	unstick
	while pgrep -x wss-damon >/dev/null; do sleep 0.1; done
	try kdamonds 60 cat /sys/kernel/mm/damon/admin/kdamonds/nr_kdamonds
	stop_vmm
}

# The unit's own runs, in its sandbox, before and while a VMM is stuck.
stuck_under_unit() {
	start_vmm known 16
	scrape >/dev/null
	stick "$vmm"
	scrape
	unstick
	stop_vmm
}

# stuck_guest NAME: the same for a guest of libvirt.
stuck_guest() {
	local pid

	pid=$(<"/run/libvirt/qemu/$1.pid")
	virsh qemu-monitor-command "$1" --hmp \
		"object_add memory-backend-file,id=page,size=1M,mem-path=$FILE,share=on" >&2
	rm -rf /run/unstall-metrics
	stick "$pid"
	try_commands "$pid"
	try scrape 120 bash "$0" scrape
	unstick
}

# wait_during NAME COMMAND...
wait_during() {
	longest_wait >/dev/null
	"${@:2}" >/dev/null
	printf '{"name": "%s", "longest_us": ' "$1"
	longest_wait
	echo '}'
}

# waits MIB ROUNDS: how long a VMM of that size waits for its own lock.
waits() {
	local round

	start_vmm large "$1"
	for ((round = 0; round < $2; round++)); do
		wait_during nothing sleep 5
		wait_during smaps cat "/proc/$vmm/smaps"
		wait_during wss bash "$0" wss large
	done
	stop_vmm
}

"$@"
