# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# apt with a source list and an index of our own, so that the machine's apt
# configuration stays as it is. Debian's archive keys check every index.

KEYRING=/usr/share/keyrings/debian-archive-keyring.gpg

os_release() {
	sed -n "s/^$1=//p" /etc/os-release | tr -d '"'
}

# Print where the machine fetches suite $1 from, if it does. Only a downloaded
# index tells Debian's archive from another with a suite of that name.
apt_mirror() {
	# shellcheck disable=SC2016 # apt expands it
	local query=(indextargets --format '$(REPO_URI)' "Release: $1" 'Component: main')

	{
		apt-get "${query[@]}" 'Origin: Debian'
		apt-get "${query[@]}" --no-release-info
	} 2>/dev/null | sed -n 1p
}

debian_mirror() {
	local mirror=${MIRROR:-$(apt_mirror "$(os_release VERSION_CODENAME)")}

	[[ -n $mirror ]] && echo "$mirror"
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
