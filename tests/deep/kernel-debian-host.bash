# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# What kernel-debian.bats does on the new kernel. Each line of output starts with
# the name of what printed it.
set -euo pipefail

# show NAME COMMAND...
show() {
	"${@:2}" | sed "s/^/$1: /"
}

qmp() {
	virsh --quiet qemu-monitor-command web "$@"
}

start_guests() {
	local name

	virsh net-start default
	for name in web db; do
		virsh define "/lab/guests/$name.xml"
		virsh attach-interface "$name" network default --model virtio --config
		virsh start "$name"
		timeout 900 guest-latency "$name" 1
	done
}

snapshot() {
	qmp migrate-set-capabilities \
		'{"capabilities": [{"capability": "background-snapshot", "state": true}]}' >&2
	qmp --pass-fds 5 getfd '{"fdname": "image"}' 5>/dev/null >&2
	qmp migrate '{"uri": "fd:image"}' >&2
	while qmp query-migrate | jq -e '.return.status | IN("setup", "active")' >/dev/null; do
		sleep 2
	done
	qmp query-migrate
}

sysctl vm.unprivileged_userfaultfd=1
start_guests
modprobe vfio_pci
show modules lsmod
show btf ls /sys/kernel/btf
show snapshot snapshot
show latency timeout 900 guest-latency web 2
show latency timeout 900 guest-latency db 2
# It exits with 1 for a stall that the series does not fix.
show check unstall check --json || (($? == 1))
show top unstall top --once --json --sort name --interval 5
show wss unstall wss web --window 3 --json
show tainted cat /proc/sys/kernel/tainted
