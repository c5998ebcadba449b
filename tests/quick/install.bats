#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# What 'make install' puts in place.

load cli

setup_file() {
	MAKEFLAGS='' make -s -C "$TOP" install BUILD="${BUILD:-build}" ARCH="$(
		uname -m | sed s/aarch64/arm64/
	)" DESTDIR="$BATS_FILE_TMPDIR"
}

setup() {
	cd "$BATS_FILE_TMPDIR/usr/local" || return
	PATH=$PWD/bin:$PATH
}

# complete_line WORD...: what Tab offers for the last word.
complete_line() {
	# shellcheck source=/dev/null
	. share/bash-completion/completions/unstall
	COMP_WORDS=(unstall "$@") COMP_CWORD=$#
	_unstall unstall "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
	echo "${COMPREPLY[*]}"
}

@test "the installed command finds its runner" {
	run -0 unstall bench --list
	has snapshot
}

@test "both series are installed whole, with their letters" {
	for folder in "$TOP"/kernel/[0-9]*/; do
		base=$(basename "$folder")
		cmp <(cat "$folder"/*/*.patch) <(BASE=$base unstall lab group patches | xargs cat)
		cmp <(BASE=$base "$TOP/kernel/group" letter counters) \
			<(BASE=$base unstall lab group letter counters)
	done
	run -0 unstall lab group patches counters
	[[ ${lines[0]} == "$PWD"/share/unstall/kernel/7.3/*/0*.patch ]]
}

@test "installing again drops an older installation's patches" {
	touch share/unstall/kernel/7.3/9999-old.patch
	setup_file
	[[ ! -e share/unstall/kernel/7.3/9999-old.patch ]]
}

@test "every job of the lab starts, and calls itself what the user typed" {
	read -ra names < <(complete_line lab '')
	((${#names[@]} > 8))
	for job in "${names[@]:1}"; do
		run -0 unstall lab "$job" --help
		has "unstall lab $job"
		grep -q "fB$job.fR" share/man/man8/unstall.8
	done
	run -2 unstall lab nothing
	has "no job 'nothing'"
	run -2 unstall lab compare vax
	has "unstall lab compare: unknown architecture 'vax'"
}

# lab_make TARGET...: as the installed lab's scripts run make.
lab_make() {
	# shellcheck disable=SC2016
	env -u BUILD -u XDG_STATE_HOME HOME="$BATS_TEST_TMPDIR" UNSTALL="$PWD/bin/unstall" \
		bash -c '. share/unstall/scripts/common.sh && project_make "$@"' bash "$@"
}

@test "the installed lab builds in the user's folder, and again after an upgrade" {
	state=$BATS_TEST_TMPDIR/.local/state/unstall
	before=$(find . -printf '%p %T@\n')
	lab_make init installed-command
	[[ $(find . -printf '%p %T@\n') == "$before" ]]
	[[ $state/unstall -ef bin/unstall ]]

	init=$(echo "$state"/*/init)
	echo old >"$init"
	lab_make init
	[[ $(<"$init") == old ]]
	sed -i -E 's/sources-[0-9a-f]{12}/sources-000000000000/' share/unstall/installed.mk
	lab_make init
	[[ $(head -c 4 "$init") == ?ELF ]]
}

@test "the installed lab asks for no library that only the command needs" {
	mkdir "$BATS_TEST_TMPDIR/bin"
	ln -s /bin/true "$BATS_TEST_TMPDIR/bin/dpkg-query"
	PATH=$BATS_TEST_TMPDIR/bin:$PATH run -0 unstall lab setup --dry-run build lab
	has 'make gcc libc6-dev'
	lacks jansson
}

@test "the command alone installs no patch, and says where the lab is" {
	MAKEFLAGS='' make -s -C "$TOP" install-command BUILD="${BUILD:-build}" \
		DESTDIR="$BATS_TEST_TMPDIR"
	[[ -z $(find "$BATS_TEST_TMPDIR" -name '*.patch') ]]
	run -0 "$BATS_TEST_TMPDIR/usr/local/bin/unstall" bench --list
	if [[ ! -e /usr/local/share/unstall/lab ]]; then
		run -1 "$BATS_TEST_TMPDIR/usr/local/bin/unstall" lab compare
		has 'install the package unstall-lab'
	fi
}

@test "the checkout, DESTDIR and each folder may have any name" {
	cd "$BATS_TEST_TMPDIR"
	"$TOP/dist/source" "$ODD_NAME"
	mkdir "$ODD_NAME/build"
	cp -a "$BUILT"/{cli,"$(uname -m | sed s/aarch64/arm64/)"} "$ODD_NAME/build"
	prefix=$PWD/prefix/$ODD_NAME\$x
	# With the programs apart, only the paths that were compiled in lead to the rest.
	MAKEFLAGS='' make -s -C "$ODD_NAME" install BUILD=build DESTDIR="$PWD/stage/$ODD_NAME" \
		prefix="${prefix//\$/\$\$}" bindir="$PWD/apart/R&D 100%/bin"
	mv "stage/$ODD_NAME$PWD"/* .
	[[ -z $(find stage ! -type d) ]]

	unstall=$PWD/apart/'R&D 100%'/bin/unstall
	run -0 "$unstall" bench --list
	run -0 "$unstall" lab group patches counters
	[[ ${lines[0]} == "$prefix"/share/unstall/kernel/7.3/* ]]
	[[ $prefix/share/unstall/command -ef $unstall ]]
	grep -F "sh \"$PWD/apart/R&D 100%%/bin/unstall\" metrics " "$prefix"/lib/systemd/system/*.service
}

@test "an installation that fails or is interrupted leaves a whole series" {
	before=$(cd share/unstall && find . | sort)
	mkdir "$BATS_TEST_TMPDIR/bin"
	for end in 'exit 2' 'kill -QUIT 0'; do
		cat >"$BATS_TEST_TMPDIR/bin/tar" <<-EOF
			#!/bin/bash
			[[ \$1 == -xf ]] || exec /bin/tar "\$@"
			head -c 99999 | /bin/tar "\$@"
			$end
		EOF
		chmod +x "$BATS_TEST_TMPDIR/bin/tar"
		PATH=$BATS_TEST_TMPDIR/bin:$PATH run ! foreground "$TOP/dist/source" share/unstall
		[[ $(cd share/unstall && find . | sort) == "$before" ]]
	done
}

@test "the units are installed but not enabled" {
	[ "$(cd lib/systemd/system && echo *)" = \
		'unstall-metrics.service unstall-metrics.timer unstall-record.service' ]
	for name in metrics record; do
		grep "^ExecStart=/usr/local/bin/unstall $name " lib/systemd/system/unstall-$name.service
	done
}

@test "the man page has every command, option and kind of stall" {
	page=$(sed 's/\\//g' share/man/man8/unstall.8)
	for command in $(unstall --help | sed -n 's/^  \([a-z]\+\) .*/\1/p'); do
		grep -q "^.SS unstall $command" <<<"$page"
		for option in $(complete_line "$command" --); do
			[[ $option == --usage ]] || grep -qe "$option" <<<"$page"
		done
	done
	for option in $(complete_line lab host --); do
		grep -qe "$option" <<<"$page"
	done
	for stall in $(UNSTALL_ROOT=/absent unstall check --json | jq -r '.stalls[].name'); do
		grep -qx "$stall" <<<"$page"
	done
}

@test "Tab completes commands, options, scenarios and sort keys" {
	[ "$(complete_line c)" = 'check compare' ]
	[ "$(complete_line wss --w)" = --window ]
	[ "$(complete_line bench snap)" = snapshot ]
	[ "$(complete_line bench snapshot --back)" = --backing ]
	[ "$(complete_line bench snapshot --js)" = --json ]
	[ "$(complete_line lab kernel-)" = kernel-deb ]
	[ "$(complete_line lab apply --g)" = --groups ]
	[ "$(complete_line bench --force snap)" = snapshot ]
	[ "$(complete_line lab host --no)" = --no-guests ]
	[ "$(complete_line lab host --kernel 6)" = '6.1 6.12' ]
	[ "$(complete_line top --sort = z)" = zapped ]
}
