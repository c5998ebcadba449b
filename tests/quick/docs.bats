#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The docs' links, and their list of scenarios.
# shellcheck disable=SC2016

load cli

# prose PAGE: print it without its blocks of code.
prose() {
	sed '/^```/,/^```/d' "$1"
}

# anchors PAGE: print the anchor of each heading, as GitHub makes it.
anchors() {
	prose "$1" | sed -nE 's/^#+ +//p' | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9_\n-'
}

# dead_links PAGE...: print each relative link whose file or anchor is missing.
dead_links() {
	local page link file

	for page; do
		prose "$page" | grep -oP '\]\(\K(?![a-z]+:)[^)]+' | while read -r link; do
			file=$(dirname "$page")/${link%%#*}
			if [[ $link == '#'* ]]; then
				file=$page
			fi
			if [[ ! -e $file ]]; then
				echo "$page: $link: no such file"
			elif [[ $link == *'#'* ]] && ! anchors "$file" | grep -qxF -- "${link#*#}"; then
				echo "$page: $link: no such heading"
			fi
		done
	done
}

# all_links_resolve DIRECTORY: in the pages at its top and under its docs/.
all_links_resolve() {
	cd "$1" || return
	shopt -s globstar
	run -0 dead_links ./*.md docs/**/*.md
	echo "$output"
	[[ -z $output ]]
}

@test "a link to a missing file or heading is noticed" {
	cd "$BATS_TEST_TMPDIR"
	printf '%s\n' "## It's here, too" '```' '# code' '```' \
		'[a](#its-here-too) [b](page.md#code) [c](gone.md) [d](https://example.org)' >page.md
	run -0 dead_links page.md
	[[ $output == $'page.md: page.md#code: no such heading\npage.md: gone.md: no such file' ]]
}

@test "every relative link and anchor resolves" {
	all_links_resolve "$TOP"
}

@test "every relative link and anchor resolves in the installed docs" {
	MAKEFLAGS='' make -s -C "$TOP" install-command BUILD="${BUILD:-build}" \
		ARCH="$(uname -m | sed s/aarch64/arm64/)" DESTDIR="$BATS_TEST_TMPDIR"
	all_links_resolve "$BATS_TEST_TMPDIR/usr/local/share/doc/unstall"
}

@test "the page of scenarios names exactly those of the runner" {
	cd "$TOP"
	"$BUILT/$(uname -m | sed s/aarch64/arm64/)/unstall-runner" --list |
		cut -f1 >"$BATS_TEST_TMPDIR/names"
	# Only its own architecture's runner lists a selftest in such a directory.
	for arch in runner/arch/*; do
		grep -rshoP 'SCENARIO\(\K\w+' "runner/selftests/${arch##*/}" || true
	done >>"$BATS_TEST_TMPDIR/names"
	diff <(sort -u "$BATS_TEST_TMPDIR/names") <(sed -n 's/^### //p' docs/scenarios.md | sort)
}
