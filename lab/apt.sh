# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# apt with a source list and an index of our own, so that the machine's apt
# configuration stays as it is. Debian's archive keys check every index.

KEYRING=/usr/share/keyrings/debian-archive-keyring.gpg

# sudo would hide the user's proxy from apt.
as_root() {
	local command=(env DEBIAN_FRONTEND=noninteractive
		${http_proxy:+"http_proxy=$http_proxy"}
		${https_proxy:+"https_proxy=$https_proxy"} "$@")

	if ((EUID)); then
		sudo "${command[@]}"
	else
		"${command[@]}"
	fi
}

# Tests name another file in $OS_RELEASE.
os_release() {
	sed -n "s/^$1=//p" "${OS_RELEASE:-/etc/os-release}" | tr -d '"'
}

# Print where the machine fetches suite $1 from, if it does. Prefer a source whose
# downloaded index says that it is Debian's; without an index, take the first.
apt_mirror() {
	# shellcheck disable=SC2016 # apt expands it
	local query=(indextargets --format '$(REPO_URI)' "Release: $1" 'Component: main')

	{
		apt-get "${query[@]}" 'Origin: Debian'
		apt-get "${query[@]}" --no-release-info
	} 2>/dev/null | sed -n 1p
}

# Print the mirror of Debian's archive, or fail. Ubuntu's apt knows a mirror too,
# but it has none of Debian's suites.
debian_mirror() {
	local mirror=${MIRROR-}

	command -v apt-get >/dev/null || return
	if [[ -z $mirror && $(os_release ID) == debian ]]; then
		mirror=$(apt_mirror "$(os_release VERSION_CODENAME)")
	fi
	[[ -n $mirror ]] && echo "$mirror"
}

# no_mirror WHAT ADVICE: give up on fetching WHAT. ADVICE is how to do without.
no_mirror() {
	if [[ $(os_release ID) == debian ]]; then
		die "apt knows no Debian mirror to fetch $1 from" "set MIRROR=, or $2"
	fi
	die "$1 is fetched from Debian's archive, and this is $(os_release PRETTY_NAME)" "$2"
}

# apt_source MIRROR SUITE
apt_source() {
	echo "deb [signed-by=$KEYRING target=Packages] $1 $2 main"
}

# Set $apt to an apt-get that knows the sources on standard input and no
# others, and keeps its state in the folder $1.
apt_private() {
	mkdir -p "$1"/{lists/partial,cache/archives/partial,none}
	cat >"$1/sources.list"
	# shellcheck disable=SC2034
	apt=(apt-get -q -o "Dir::Etc::sourcelist=$1/sources.list"
		-o "Dir::Etc::sourceparts=$1/none" -o "Dir::State::lists=$1/lists"
		-o "Dir::Cache=$1/cache" -o Acquire::Retries=3
		-o Acquire::AllowInsecureRepositories=false
		-o APT::Get::AllowUnauthenticated=false)
}

# suite_sources MIRROR SUITE [FORMAT]: print a suite's source lines. FORMAT is a
# function that prints one. Between point releases, a stable suite's newest
# packages are in the security archive alone. Backports have none.
suite_sources() {
	local format=${3:-apt_source} security

	"$format" "$1" "$2"
	if [[ $2 != *-backports ]]; then
		security=$(apt_mirror "$(os_release VERSION_CODENAME)-security")
		if [[ -n $security ]]; then
			"$format" "$security" "$2-security"
		fi
	fi
}

# apt_bare FOLDER DEBIAN_ARCH: as apt_private, for packages that are to be
# unpacked and never installed. This apt needs no root, and believes that nothing
# is installed, so it fetches every dependency. It has its index on return.
apt_bare() {
	apt_private "$1"
	: >"$1/status"
	apt+=(-o "Dir::State::status=$1/status" -o Debug::NoLocking=true
		-o "APT::Architecture=$2" -o "APT::Architectures=$2")
	apt_log=$1/log
	apt_quietly update --error-on=any
}

# Run the apt of apt_bare, and show what it said only if it fails.
apt_quietly() {
	if ! "${apt[@]}" "$@" &>"$apt_log"; then
		cat "$apt_log" >&2
		die "cannot fetch Debian's packages" "try again, or set MIRROR="
	fi
}

# apt_download [OPTION]... PACKAGE...: into cache/archives, with all that they need.
apt_download() {
	apt_quietly install -y --download-only --no-install-recommends "$@"
}
