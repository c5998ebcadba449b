# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# For tests that boot the lab. A file describes its boots in setup_file, and
# each boot takes place once, when the first test asks for one of its results:
#
#	setup_file() {
#		lab_command on 'unstall-runner snapshot'
#		lab_switch keep_on_upgrade N
#		lab_command off 'unstall-runner snapshot'
#		lab_boot main patched --swap 64M
#	}
#
#	@test "a release costs no faults" {
#		lab_result main on
#		assert_samples faults_per_page '<=' 0.001 phase=released
#	}
#
# A file runs once per architecture. Keep a file or a test off one with a tag,
# "# bats file_tags=no:riscv64" or "# bats test_tags=no:arm64", and tag the tests
# that need the stock kernel with "stock".
#
#	BASE         the Linux release, by default 7.3
#	LAB_ARCH     the architecture, by default x86_64
#	LAB_KERNELS  the ARCH:VARIANT pairs that may boot, by default all
#	LAB_PATCHED  the variant that stands for "patched": debug, say
#	LAB_PATCH    a patch to add to it

TOP=$(cd "${BASH_SOURCE[0]%/*}/../.." && pwd)
BUILD=$(cd "$TOP" && realpath -m "${BUILD:-build}")
LAB_ARCH=${LAB_ARCH:-x86_64}
export BUILD LAB_ARCH
# shellcheck source=tests/lab/switches.bash
. "$TOP/tests/lab/switches.bash"
# shellcheck source=/dev/null disable=SC2154
LAB_LOGS=$BUILD/tests$(. "$TOP/scripts/common.sh" && echo "$base_suffix")

# Linux 7.3 ages x86 without mmu_lock by itself, whatever the switch or the MMU.
linux_ages_locklessly() {
	[[ $LAB_ARCH == x86_64 && ${BASE:-7.3} == 7.3 ]]
}

closes_locklessly() {
	grep -qx lockless_close <<<"$(effective_switches)"
}

# Its MGLRU walks no page tables. Its KVM maps a THP in small pages, and flushes
# for an invalidation as it does for a fault, so no probe can tell the two apart.
is_old_riscv() {
	[[ ${BASE-} == 6.12 && $LAB_ARCH == riscv64 ]]
}

need_huge_entries() {
	if is_old_riscv; then
		skip "on riscv, the KVM of Linux 6.12 maps a THP in small pages"
	fi
}

# Tags keep such a test off powerpc, which has no walk on either base.
need_mglru_walk() {
	if is_old_riscv; then
		skip "on riscv, the MGLRU of Linux 6.12 walks no page tables"
	fi
}

# need_base BASE: for a bug or a feature that only this one has.
need_base() {
	[[ ${BASE:-7.3} == "$1" ]] || skip "it is for a bug or a feature of Linux $1 alone"
}

fail() {
	printf '%s\n' "$@" >&2
	return 1
}

# Describing boots

# lab_command NAME 'COMMAND LINE': queue a command for the next lab_boot.
lab_command() {
	echo "$1" >>"$BATS_FILE_TMPDIR/names"
	printf '%s\0' "$2" >>"$BATS_FILE_TMPDIR/commands"
}

# lab_prepare 'COMMAND LINE': queue a command that later ones depend on.
lab_prepare() {
	lab_command - "$1"
}

# lab_switch NAME Y|N: queue the flip of one of the series' switches.
lab_switch() {
	local file

	file=$(switch_parameter "$1") || fail "no switch is named '$1'" || return
	lab_prepare "write $file $2"
}

# lab_map_around Y|N: the same for map_around, where the kernel has it. It maps a
# dropped range again in one fault, so a test that counts refaults turns it off.
lab_map_around() {
	if grep -qx map_around <<<"$(effective_switches)"; then
		lab_switch map_around "$1"
	fi
}

# lab_boot NAME VARIANT [OPTION]...: a boot that runs the queued commands.
lab_boot() {
	local dir=$BATS_FILE_TMPDIR/boot-$1

	mkdir "$dir"
	mv "$BATS_FILE_TMPDIR"/{names,commands} "$dir"
	printf '%s\0' "${@:2}" >"$dir/options"
	echo lab/boot >"$dir/script"
}

# host_boot NAME KERNEL [OPTION]...: the same on the Debian host of lab/host, where
# bash runs the commands. For tests/deep alone.
host_boot() {
	lab_boot "$@"
	echo lab/host >"$BATS_FILE_TMPDIR/boot-$1/script"
}

# Reading results

# Prints how often an invalidation takes mmu_lock in the boot that was read last.
window_locks() {
	if closes_locklessly && [[ $lab_out != *-stock ]]; then
		echo 1
	else
		echo 2
	fi
}

# lab_run BOOT: boot, unless that is done. Sets $lab_out to the folder of
# results and $lab_verdict to ok, warning, panic, timeout or missing.
lab_run() {
	local dir=$BATS_FILE_TMPDIR/boot-$1 options commands script variant

	[[ -d $dir ]] || fail "no boot is named '$1'" || return
	mapfile -d '' options <"$dir/options"
	mapfile -d '' commands <"$dir/commands"
	script=$(<"$dir/script") variant=${options[0]}
	if [[ $script == lab/boot ]]; then
		if [[ -n ${LAB_KERNELS-} && " $LAB_KERNELS " != *" $LAB_ARCH:$variant "* ]]; then
			skip "$LAB_ARCH:$variant is not in LAB_KERNELS"
		fi
		if [[ $variant == patched ]]; then
			options[0]=${LAB_PATCHED:-patched}
		fi
		if [[ $variant != stock && -n ${LAB_PATCH-} ]]; then
			options+=(--patch "$LAB_PATCH")
		fi
	fi

	lab_out=$LAB_LOGS/$(basename "$BATS_TEST_FILENAME" .bats)/$LAB_ARCH-$1
	if [[ ! -e $dir/messages ]]; then
		rm -rf "$lab_out"
		"$TOP/$script" --arch "$LAB_ARCH" --out "$lab_out" \
			--kernel "${options[@]}" -- "${commands[@]}" \
			2>"$dir/messages" 3>&- || true
	fi
	cat "$dir/messages" >&2
	[[ -e $lab_out/verdict ]] || fail "'$1' did not boot" || return
	lab_verdict=$(<"$lab_out/verdict")
}

# lab_load BOOT COMMAND: set $output, $lines, $stderr and $status to what a
# command left, and $kernel_log to what the kernel said meanwhile. Judges
# neither the status nor the verdict.
# shellcheck disable=SC2034
lab_load() {
	local name n=0

	lab_run "$1" || return
	while read -r name; do
		n=$((n + 1))
		[[ -e $lab_out/$n.status ]] || fail "command $n did not end" || return
		status=$(<"$lab_out/$n.status")
		stderr=$(<"$lab_out/$n.err")
		if [[ $name == "$2" ]]; then
			output=$(<"$lab_out/$n.out")
			kernel_log=$(<"$lab_out/$n.log")
			mapfile -t lines <"$lab_out/$n.out"
			echo "results: $lab_out/$n.out"
			return
		fi
		if [[ $name == - && $status != 0 ]]; then
			fail "preparation failed: $stderr"
			return 1
		fi
	done <"$BATS_FILE_TMPDIR/boot-$1/names"
	fail "boot '$1' has no command named '$2'"
}

# lab_result BOOT COMMAND [STATUS]: as lab_load, but the kernel must have stayed
# clean and the command must have returned STATUS, by default 0.
lab_result() {
	lab_load "$1" "$2" || return
	[[ $lab_verdict == ok ]] || fail "the verdict is '$lab_verdict'" || return
	[[ $status == "${3:-0}" ]] ||
		fail "'$2' returned $status" "$stderr" "$(tail -n 20 <<<"$output")"
}

# The runner's records, in $output

# record_values KIND KEY [KEY=VALUE]...: print KEY of each record of that kind
# which, with its case, has all the given values. Fails if no record matches or
# if one of them lacks KEY.
record_values() {
	awk -v kind="$1" -v key="$2" -v filter="${*:3}" '
	function has(pair) { return index($0 " " params " ", " " pair " ") }
	$1 == "case" { params = $0 }
	$1 == kind {
		for (i = split(filter, pairs); i; i--)
			if (!has(pairs[i]))
				next
		matched++
		for (i = 2; i <= NF; i++)
			if (index($i, key "=") == 1) {
				print substr($i, length(key) + 2)
				next
			}
		lacking++
	}
	END { exit !matched || lacking }' <<<"$output" ||
		fail "no $2 in the $1 records${3:+ with ${*:3}}"
}

# sample_sum METRIC [KEY=VALUE]...
sample_sum() {
	local values

	values=$(record_values sample "$@") || return
	awk '{ sum += $1 } END { printf "%.12g\n", sum }' <<<"$values"
}

# sample_median METRIC [KEY=VALUE]...
sample_median() {
	local values

	values=$(record_values sample "$@") || return
	sort -g <<<"$values" | awk '{ v[NR] = $1 } END {
		printf "%.12g\n", (v[int((NR + 1) / 2)] + v[int(NR / 2) + 1]) / 2
	}'
}

# assert_number A '<'|'<='|'=='|'!='|'>='|'>' B [WHAT]
assert_number() {
	local number='^-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?$'

	[[ $1 =~ $number && $3 =~ $number && $2 =~ ^([\<\>]=?|[=!]=)$ ]] ||
		fail "cannot compare '$1' $2 '$3'" || return
	awk "BEGIN { exit !($1 $2 $3) }" || fail "${4:-the value} is $1, not $2 $3"
}

# assert_samples METRIC OPERATOR NUMBER [KEY=VALUE]...: holds for every repeat.
assert_samples() {
	local values value

	values=$(record_values sample "$1" "${@:4}") || return
	for value in $values; do
		assert_number "$value" "$2" "$3" "$1${4:+ with ${*:4}}" || return
	done
}

# assert_checks [KEY=VALUE]...: such checks exist, and each passed.
assert_checks() {
	local results

	results=$(record_values check result "$@") || return
	[[ $(sort -u <<<"$results") == pass ]] ||
		fail "$(grep '^check ' <<<"$output" | grep -v ' result=pass')"
}

# assert_faults OPERATOR NUMBER PHASE BACKING...: faults per page, in each repeat.
assert_faults() {
	local backing

	for backing in "${@:4}"; do
		assert_samples faults_per_page "$1" "$2" "phase=$3" "backing=$backing" || return
	done
}
