# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034
#
# What all of the project's scripts share.

top=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
program=$(readlink -f "$0")
program=${program#"$top"/}
cache=$(realpath -ms -- "${UNSTALL_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/unstall}")
linux_base=${BASE:-7.3}
# Ends the name of a folder of results, so that each base has its own.
base_suffix=''
[[ $linux_base == 7.3 ]] || base_suffix=-$linux_base
series=${SERIES:-$top/kernel/$linux_base}
# An installed lab is read-only, so what it makes goes to the user's own folder.
lab_installed=''
if [[ -e $top/installed.mk ]]; then
	lab_installed=1
	BUILD=$(realpath -m "${BUILD:-${XDG_STATE_HOME:-$HOME/.local/state}/unstall}")
	export BUILD
fi
build=$(cd "$top" && realpath -m "${BUILD:-build}")
host_arch=$(uname -m | sed s/aarch64/arm64/)
jobs=${JOBS:-$(nproc)}
[[ -z ${LINUX-} ]] || LINUX=$(realpath -m "$LINUX")

# The make that started us must not steer those that we start.
unset ARCH MAKEFLAGS MAKELEVEL MFLAGS

# Bash would outlive the command that SIGQUIT (3) kills, and go on with half of
# its output. The others would end it without its EXIT trap.
for signal in 3 16 27 29 30 {34..64}; do
	# shellcheck disable=SC2064 # each has its own status
	trap "exit $((128 + signal))" "$signal"
done

# From here on, no signal but SIGKILL ends this script or its commands. It is for
# a short last step that must not be left half done.
ignore_signals() {
	trap '' {1..16} {24..31} {34..64}
}

# Whoever has installed the lab knows its scripts as commands of unstall.
as_typed() {
	if [[ -n $lab_installed ]]; then
		sed -E 's#(^| )kernel/deb\b#\1unstall lab kernel-deb#g
			s#(^| )workloads/run\b#\1unstall lab workloads#g
			s#(^| )(lab/(boot|compare|fetch|host|kernel|setup)|kernel/(apply|group))\b#\1unstall lab \3\4#g' <<<"$1"
	else
		printf '%s\n' "$1"
	fi
}

say() {
	as_typed "$program: $*" >&2
}

# quit STATUS MESSAGE [HINT]
quit() {
	say "$2"
	[[ -z ${3-} ]] || as_typed "hint: $3" >&2
	exit "$1"
}

die() {
	quit 1 "$@"
}

misuse() {
	quit 2 "$@"
}

# The Debian suite that carries each base.
declare -gA linux_suites=([7.3]=trixie-backports [6.12]=trixie)
[[ -n ${linux_suites[$linux_base]-} ]] ||
	misuse "there is no series for BASE=$linux_base" "one of ${!linux_suites[*]}"
# The first release of a base that has the stable fixes which its series relies on.
declare -gA linux_oldest=([6.12]=6.12.122)

# Print the comment that heads the running script.
print_help() {
	as_typed "$(sed -n '4,/^[^#]/s/^# \{0,1\}//p' "$0")" || exit 1
}

# Run this project's make. It knows an object's headers only under the name that
# it was built by, so always spell the folder the same way.
project_make() {
	make -s -j"$jobs" -C "$top" BUILD="${build#"$top"/}" "$@"
}

# cached FOLDER COMMAND...: unless FOLDER exists, have COMMAND fill $part, which
# gets that name once it is whole. COMMAND may leave other things in $scratch.
cached() {
	local part=$1.part scratch=$1.scratch

	[[ ! -d $1 ]] || return 0
	mkdir -p "${1%/*}"
	{
		flock 9
		[[ ! -d $1 ]] || return 0
		rm -rf "$part"
		mkdir -p "$part" "$scratch"
		"${@:2}"
		mv "$part" "$1"
		rm -rf "$scratch"
	} 9>"$1.lock"
}

# Print the version of the Linux source in folder $1, if that is what it holds.
tree_version() {
	awk '$2 == "=" && !($1 in v) { v[$1] = $3 } END {
		if (v["VERSION"] != "")
			print v["VERSION"] "." v["PATCHLEVEL"] "." v["SUBLEVEL"] v["EXTRAVERSION"]
	}' "$1/Makefile" 2>/dev/null || true
}

# If the Linux in folder $1 is older than its series, say so. Otherwise fail.
too_old() {
	local version oldest

	version=$(tree_version "$1")
	oldest=${linux_oldest[$(cut -d. -f1,2 <<<"${version:-none}")]-}
	! printf '%s\n' "$oldest" "$version" | sort -CV &&
		echo "the series needs Linux $oldest or later, not $version"
}

# Set $patches to the series, in order. Each of its groups is a folder.
list_patches() {
	local file

	patches=()
	for file in "$series"/*.patch "$series"/*/*.patch; do
		[[ ! -f $file || $file == *cover-letter.patch ]] || patches+=("$file")
	done
}

# Set the variables that describe architecture $1.
load_arch() {
	local known=("$top"/lab/arch/*.sh)

	known=("${known[@]##*/}")
	[[ -f $top/lab/arch/$1.sh ]] ||
		misuse "unknown architecture '$1'" "one of ${known[*]%.sh}"
	qemu='' qemu_package='' has_numa='' has_host_usr='' needs_spare_cpu='' cmdline=''
	page_size=4096 icount_cmdline='' qemu_args=()
	# shellcheck disable=SC2317 # lab/boot calls it
	wall_clock_cmdline() { :; }
	# shellcheck disable=SC2317
	amend_qemu_args() { :; }
	# shellcheck source=lab/arch/x86_64.sh
	. "$top/lab/arch/$1.sh"
	# Only Debian's family has the native compiler under that triplet too.
	cross=$triplet-
	if [[ $1 == "$host_arch" ]] && ! command -v "${cross}gcc" >/dev/null; then
		cross=''
	fi
}
