# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154
#
# What lab/boot and lab/host share: options, the emulated machine, the queue for
# it, and the results in $out of running $commands there.

TAINT_KUNIT=$((1 << 18))
# shellcheck disable=SC2034
REPORT='^(WARNING:|BUG:|UBSAN:|Oops|Internal error:|kernel BUG at|Unable to handle kernel|watchdog: BUG:|INFO: task .* blocked|rcu: INFO: .*stall)'

print='' verdict='' reason='' qemu_pid=''

# Copy what --add named into $root.
add_files() {
	local file path

	for file in "${files[@]}"; do
		path=/bin/$(basename "$file")
		[[ $file != *:/* ]] || path=/${file##*:/}
		mkdir -p "$root${path%/*}"
		cp -rLT "${file%:/*}" "$root$path"
	done
}

# build_for_machine TARGET FILE COPY: make FILE, which is a program for $arch, and
# copy it while no other boot can be making it.
build_for_machine() {
	local dir=$build/$arch

	mkdir -p "$dir"
	(
		flock 9
		project_make ARCH="$arch" "$1" >&2 && cp "$dir/$2" "$3"
	) 9>"$dir/lock" || quit 3 "cannot build $2 for $arch"
}

# make_swap FILE
make_swap() {
	(umask 077 && truncate -s "${swap_mib}M" "$1")
	PATH=$PATH:/usr/sbin:/sbin mkswap -q -p "$page_size" "$1" 2>"$stage/mkswap" ||
		quit 3 "$(<"$stage/mkswap")"
}

# pack_folder FOLDER: print it as an initramfs.
pack_folder() {
	(cd "$1" && find . -print0 | cpio --quiet -0 -o -H newc -R 0:0)
}

# Set $args to QEMU's description of the machine.
set_machine_args() {
	local node all=$((cpus + spare_cpus))
	local node_cpus=("0-$((all - cpus / 2 - 1))" "$((all - cpus / 2))-$((all - 1))")

	args=(-M "$machine" -cpu "${model:-$cpu}" -m "${memory_mib}M"
		-smp "$all,sockets=$all" -nic none -no-reboot
		-display none -vga none -monitor none "${qemu_args[@]}")
	for node in ${numa:+0 1}; do
		args+=(-object "memory-backend-ram,id=m$node,size=$((memory_mib * 512))K"
			-numa "node,memdev=m$node,cpus=${node_cpus[node]}")
	done
}

# Emulated CPUs that wait for one another spin, so hosts that outnumber the real
# CPUs all crawl. Queue until fewer than $LAB_HOSTS are running.
take_slot() {
	local queue slot n

	mkdir -p "$cache/slots"
	exec {queue}>"$cache/slots/queue"
	flock "$queue"
	for ((n = 0; ; n = (n + 1) % ${LAB_HOSTS:-$jobs})); do
		exec {slot}>"$cache/slots/$n"
		! flock -n "$slot" || break
		exec {slot}>&-
		sleep 0.2
	done
	exec {queue}>&-
}

clean_up() {
	if [[ -n $qemu_pid ]]; then
		kill -KILL "$qemu_pid" || true
		wait "$qemu_pid" || true
	fi 2>/dev/null
	rm -rf "$stage"
}

# The first thing to go wrong names the verdict, but the kernel's own
# complaint always says more than the silence that follows it.
conclude() {
	[[ $verdict != @(warning|panic) ]] || return 0
	[[ -z $verdict || $1 == @(warning|panic) ]] || return 0
	verdict=$1 reason=$2
}

# judge_end TAINT: the host has run all that it was given.
judge_end() {
	local taint=$(($1 & ~TAINT_KUNIT))

	((!taint)) || conclude warning "the kernel is tainted ($taint)"
	((!${#commands[@]})) || [[ -e $out/${#commands[@]}.status ]] ||
		conclude missing "the last command has no status"
	conclude ok ''
}

# Without --out, the results are printed, and kept only if something went wrong.
open_results() {
	if [[ -z $out ]]; then
		print=1
		mkdir -p "$build/boots"
		out=$(mktemp -d "$build/boots/$arch.XXXXXX")
	fi
	mkdir -p "$out"
	find "$out/" -maxdepth 1 -regextype egrep \
		-regex '.*/([0-9]+\.(out|err|status|log)|verdict|console\.log)' -delete
}

print_results() {
	local n status

	for ((n = 1; n <= ${#commands[@]}; n++)); do
		[[ -e $out/$n.out ]] || break
		say "\$ ${commands[n - 1]}"
		cat "$out/$n.out"
		cat "$out/$n.err" >&2
		status=$(cat "$out/$n.status" 2>/dev/null || echo unknown)
		[[ $status == 0 ]] || say "exit status $status"
	done
}

# Exits unless the verdict is ok.
close_results() {
	echo "$verdict" >"$out/verdict"
	[[ -z $print ]] || print_results
	case $verdict in
	ok) [[ -z $print ]] || rm -rf "$out" ;;
	warning | panic) quit 1 "$reason; see $out/console.log" ;;
	*) quit 3 "$reason; see $out/console.log" ;;
	esac
}
