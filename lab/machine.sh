# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154
#
# What lab/boot and lab/host share: options, the emulated machine, the queue for
# it, and the results in $out of running $commands there.

TAINT_KUNIT=$((1 << 18))
REPORT='^(WARNING:|BUG:|UBSAN:|Oops|Internal error:|kernel BUG at|Unable to handle kernel|watchdog: BUG:|INFO: task .* blocked|rcu: INFO: .*stall)'

MACHINE_OPTIONS='arch: kernel: append: cpus: memory: swap: numa add: timeout: out:'

arch=x86_64 memory_mib=2048 swap_mib=0 model='' numa='' out='' append=''
files=() commands=()
print='' verdict='' reason='' qemu_pid=''

# shellcheck disable=SC2034
set_machine_option() {
	case $1 in
	--arch) arch=$2 ;;
	--kernel) variant=$2 ;;
	--append) append+=" $2" ;;
	--cpus) to_count cpus "$2" ;;
	--memory) to_mib memory_mib "$2" ;;
	--swap) to_mib swap_mib "$2" ;;
	--numa) numa=1 ;;
	--add) files+=("$2") ;;
	--timeout) to_count timeout "$2" ;;
	--out) out=$2 ;;
	esac
}

# parse_machine_options NAMES ARGUMENT...: NAMES are the script's own options.
parse_machine_options() {
	parse_options "$MACHINE_OPTIONS $1" "${@:2}"
	if ((${#operands[@]} > ${#after_dashes[@]})); then
		misuse "unexpected argument '${operands[0]}'" \
			"commands go after --; see $program --help"
	fi
	commands=("${after_dashes[@]}")
}

check_machine_options() {
	local file

	spare_cpus=$((needs_spare_cpu && cpus > 1))
	if ((numa && cpus > 1 && cpus % 2)); then
		misuse "--numa needs one or an even number of CPUs"
	fi
	for file in "${files[@]}"; do
		[[ -e ${file%:/*} ]] || misuse "no such file: ${file%:/*}"
	done
}

# Copy what --add named into $root.
add_files() {
	local file path

	for file in "${files[@]}"; do
		path=/bin/$(basename "$file")
		if [[ $file == *:/* ]]; then
			path=/${file##*:/}
		fi
		mkdir -p "$root${path%/*}"
		cp -rLT "${file%:/*}" "$root$path"
	done
}

# build_for_machine TARGET FILE COPY: make FILE, which is a program for $arch, and
# copy it. The lock keeps another boot from rebuilding it during the copy.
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
	local node_cpus=(",cpus=0-$((all - cpus / 2 - 1))" '')

	if ((cpus > 1)); then
		node_cpus[1]=",cpus=$((all - cpus / 2))-$((all - 1))"
	fi
	args=(-M "$machine" -cpu "${model:-$cpu}" -m "${memory_mib}M"
		-smp "$all,sockets=$all" -nic none -no-reboot
		-display none -vga none -monitor none "${qemu_args[@]}")
	for node in ${numa:+0 1}; do
		args+=(-object "memory-backend-ram,id=m$node,size=$((memory_mib * 512))K"
			-numa "node,memdev=m$node${node_cpus[node]}")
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
		if flock -n "$slot"; then
			break
		fi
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

# conclude VERDICT REASON. The first verdict stands, with one exception: a kernel
# warning or panic replaces a timeout or a missing verdict, which it likely caused.
conclude() {
	if [[ $verdict == @(warning|panic) ]]; then
		return
	fi
	if [[ -z $verdict || $1 == @(warning|panic) ]]; then
		verdict=$1 reason=$2
	fi
}

# judge_kernel_line LINE: of the kernel's log, without its timestamp.
judge_kernel_line() {
	if is_panic "$1"; then
		conclude panic "$1"
	elif [[ $1 =~ $REPORT ]]; then
		conclude warning "kernel warning: $1"
	fi
}

is_panic() {
	[[ $1 == 'Kernel panic'* ]]
}

# judge_end TAINT: the host has run all that it was given.
judge_end() {
	local taint=$(($1 & ~TAINT_KUNIT))

	if ((taint)); then
		conclude warning "the kernel is tainted ($taint)"
	fi
	if ((${#commands[@]})) && [[ ! -e $out/${#commands[@]}.status ]]; then
		conclude missing "the last command has no status"
	fi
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
		if [[ $status != 0 ]]; then
			say "exit status $status"
		fi
	done
}

# Exits unless the verdict is ok.
close_results() {
	echo "$verdict" >"$out/verdict"
	if [[ -n $print ]]; then
		print_results
	fi
	case $verdict in
	warning | panic) quit 1 "$reason; see $out/console.log" ;;
	timeout | missing) quit 3 "$reason; see $out/console.log" ;;
	esac
	if [[ -n $print ]]; then
		rm -rf "$out"
	fi
}
