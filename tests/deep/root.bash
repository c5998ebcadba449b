# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Fresh Debian roots, in folders. Needs $TOP.

# in_lab COMMANDS [ARGUMENT]...: run them with the functions of the lab's scripts.
in_lab() {
	bash -ec "for file in ${TOP@Q}/{scripts/{common,tree},lab/{apt,disk}}.sh; do
		. \"\$file\"
	done; $1" lab "${@:2}"
}

as_root() {
	in_lab 'as_root "$@"' "$@"
}

# make_root FOLDER PACKAGES [OPTION]...: of Debian 12, unless $SUITE names another.
make_root() {
	in_lab 'make_root "$@"' "$1" "${SUITE:-bookworm}" "${@:2}"
}

remove_root() {
	in_lab 'remove_root "$@"' "$1"
}

# as USER COMMANDS: log in to $ROOT, which has none of this machine's devices.
as() {
	as_root unshare --pid --kill-child --mount-proc="$ROOT/proc" \
		chroot "$ROOT" env -i su -l -s /bin/bash "$1" -c "set -e; $2" </dev/null 3>&-
}

# Put the files as they are now, committed or not, in $ROOT as a repository to
# clone: /srv/unstall.git.
publish() {
	local copy

	copy=$(mktemp -d -p "$BATS_FILE_TMPDIR")
	git -C "$TOP" ls-files -z --cached --others --exclude-standard |
		tar -C "$TOP" --null --ignore-failed-read -T - -cf - | tar -C "$copy" -xf -
	git init -q "$copy"
	git -C "$copy" add -A
	git -C "$copy" -c user.name=Tester -c user.email=tester@localhost commit -qm unstall
	git -C "$copy" bundle create -q - HEAD | as_root tee "$ROOT/srv/unstall.git" >/dev/null
}

# Give $ROOT the user alice, who may use sudo and has a checkout in ~/unstall.
add_alice() {
	publish
	as root 'useradd -m alice; chmod -R a+rX /srv
		echo "alice ALL=(ALL) NOPASSWD: ALL" >/etc/sudoers.d/alice'
	as alice 'sudo apt-get -qq update
		sudo apt-get -qqy install --no-install-recommends git make
		git clone -q /srv/unstall.git unstall'
}

# add_security_archive SUITE: as an installed Debian has, if this machine knows one. Between
# point releases, only that archive may have a 6.12 that is new enough.
add_security_archive() {
	local mirror

	# shellcheck disable=SC2016
	mirror=$(in_lab 'apt_mirror "$(os_release VERSION_CODENAME)-security"')
	if [[ -n $mirror ]]; then
		as root "echo 'deb $mirror $1-security main' >>/etc/apt/sources.list
			apt-get -qq update"
	fi
}

# code_block PAGE HEADING: print the first block of commands under that heading.
code_block() {
	awk -v heading="$2" '
	inside && /^```/ { found = 1; exit }
	inside { print }
	/^#+ / && substr($0, index($0, " ") + 1) == heading { under = 1 }
	under && /^```sh/ { inside = 1 }
	END { exit !found }' "$TOP/$1"
}
