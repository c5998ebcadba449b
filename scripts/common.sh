# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034
#
# What all of the project's scripts share.

# shellcheck source=scripts/options.sh
. "$(dirname "${BASH_SOURCE[0]}")/options.sh"

cache=$(realpath -ms -- "${UNSTALL_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/unstall}")
linux_base=${BASE:-7.3}
# Ends the name of a folder of results, so that each base has its own.
base_suffix=''
if [[ $linux_base != 7.3 ]]; then
	base_suffix=-$linux_base
fi
series=${SERIES:-$top/kernel/$linux_base}
# An installed lab is read-only, so what it makes goes to the user's own folder.
if [[ -n $lab_installed ]]; then
	BUILD=$(realpath -m "${BUILD:-${XDG_STATE_HOME:-$HOME/.local/state}/unstall}")
	export BUILD
fi
build=$(cd "$top" && realpath -m "${BUILD:-build}")
host_arch=$(uname -m | sed s/aarch64/arm64/)
jobs=${JOBS:-$(nproc)}
if [[ -n ${LINUX-} ]]; then
	LINUX=$(realpath -m "$LINUX")
fi

# The make that started us must not steer those that we start.
unset ARCH MAKEFLAGS MAKELEVEL MFLAGS

# Bash ignores SIGQUIT (3), so it would go on with the partial output of a command
# that the signal killed. The other signals would end it without its EXIT trap.
for signal in 3 16 27 29 30 {34..64}; do
	# shellcheck disable=SC2064 # each has its own status
	trap "exit $((128 + signal))" "$signal"
done

# From here on, no signal but SIGKILL ends this script or its commands. It is for
# a short last step that must not be left half done.
ignore_signals() {
	trap '' {1..16} {24..31} {34..64}
}

# The Debian suite that carries each base.
declare -gA linux_suites=([7.3]=trixie-backports [6.12]=trixie)
[[ -n ${linux_suites[$linux_base]-} ]] ||
	misuse "there is no series for BASE=$linux_base" "one of ${!linux_suites[*]}"
# shellcheck source=scripts/oldest.sh
. "$top/scripts/oldest.sh"

# Run this project's make. Its dependency files name each object by the path that
# it was built under, so always spell the build folder the same way.
project_make() {
	make -s -j"$jobs" -C "$top" BUILD="${build#"$top"/}" "$@"
}

# project_files [PATHSPEC]...: print the project's own files, committed or not.
# Outside a git checkout, print them all.
project_files() (
	cd "$top" || exit
	if [[ -e .git ]]; then
		git ls-files -z --cached --others --exclude-standard "$@"
	else
		find . \( -path ./work -o -path ./build \) -prune -o -type f -printf '%P\0'
	fi | LC_ALL=C sort -zu | while IFS='' read -rd '' file; do
		if [[ -f $file && $top/$file != "$build"/* ]]; then
			printf '%s\n' "$file"
		fi
	done
)

# cached FOLDER COMMAND...: unless FOLDER exists, have COMMAND fill $part, which
# gets that name once it is whole. COMMAND may leave other things in $scratch.
cached() {
	local part=$1.part scratch=$1.scratch

	if [[ -d $1 ]]; then
		return 0
	fi
	mkdir -p "${1%/*}"
	{
		flock 9
		# Another script may have made it while this one waited.
		if [[ -d $1 ]]; then
			return 0
		fi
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
	if printf '%s\n' "$oldest" "$version" | sort -CV; then
		return 1
	fi
	echo "the series needs Linux $oldest or later, not $version"
}

# Set $patches to the series, in order. Each of its groups is a folder.
list_patches() {
	local file

	patches=()
	for file in "$series"/*.patch "$series"/*/*.patch; do
		if [[ -f $file && $file != *cover-letter.patch ]]; then
			patches+=("$file")
		fi
	done
}

# Print the name of the group whose folder is $1.
group_name() {
	echo "${1##*/[0-9][0-9]-}"
}

# As list_patches, but an empty series is an error.
need_patches() {
	list_patches
	((${#patches[@]})) || die "no patches in $series"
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
	# Outside Debian's family, the native compiler has no triplet in its name.
	cross=$triplet-
	if [[ $1 == "$host_arch" ]] && ! command -v "${cross}gcc" >/dev/null; then
		cross=''
	fi
}
