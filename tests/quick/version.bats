#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# dist/version, in each way that the source reaches a user.

load mock

# commit TIME
commit() {
	GIT_COMMITTER_DATE=$1 git -C ours commit -q --allow-empty -m "$1"
}

# A project whose changelog says 0.1.0.
mock_project() {
	mkdir -p ours/{dist,debian}
	cp "$TOP/dist/version" ours/dist
	cp -r "$TOP"/{.gitattributes,scripts} ours
	echo 'unstall (0.1.0) unstable; urgency=medium' >ours/debian/changelog
	git -C ours init -q
	git -C ours add -A
	commit 2027-01-31T10:30:00+01:00
}

head_name() {
	git -C ours rev-parse HEAD | cut -c1-7
}

# is_version VERSION [FOLDER]: it prints that and nothing else.
is_version() {
	run -0 "${2:-ours}/dist/version"
	[[ $output == "$1" ]]
}

# unpack REVISION FOLDER
unpack() {
	git -C ours archive --prefix="$2/" "$1" | tar -xf -
}

@test "the version follows tags, commits and edits, in an order that dpkg keeps" {
	local versions=()

	next() {
		is_version "$1"
		versions+=("$1")
	}
	mock_project
	next "0.1.0+git20270131093000.$(head_name)"
	commit 2027-02-01T00:00:00Z
	git -C ours tag v0.2.0-rc1
	next '0.2.0~rc1'
	commit 2027-02-02T00:00:00Z
	git -C ours tag -am Release v0.2.0
	next 0.2.0
	commit 2027-02-03T00:00:00Z
	git -C ours tag mine
	touch ours/untracked
	next "0.2.0+git20270203000000.$(head_name)"
	echo >>ours/debian/changelog
	next "0.2.0+git20270203000000.$(head_name).dirty"

	last=0.1.0
	for version in "${versions[@]}"; do
		dpkg --compare-versions "$last" lt "$version"
		last=$version
	done
}

@test "any tag gives a version that dpkg takes" {
	mock_project
	git -C ours tag 'v1.0_R&D/é'
	dpkg --validate-version "$(ours/dist/version)"
}

@test "an archive and a shallow clone have the version of their commit" {
	mock_project
	git -C ours tag v0.1.0
	commit 2027-02-03T00:00:00Z
	unpack v0.1.0 release
	unpack HEAD snapshot
	git clone -q --depth 1 "file://$PWD/ours" shallow
	is_version 0.1.0 release
	is_version "0.1.0+git20270203000000.$(head_name)" snapshot
	is_version "0.1.0+git20270203000000.$(head_name)" shallow
}

@test "somebody else's repository around the source lends it nothing" {
	mock_project
	unpack HEAD theirs/unpacked
	mkdir theirs/copied
	cp -r ours/* theirs/copied
	git -C theirs init -q
	git -C theirs add -A
	git -C theirs commit -qm theirs
	git -C theirs tag v9.9
	is_version "0.1.0+git20270131093000.$(head_name)" theirs/unpacked
	is_version 0.1.0+git0.unknown theirs/copied
}

@test "a clone that another user owns has its version, and is not written to" {
	mock_project
	touch -d tomorrow ours/debian/changelog
	cp ours/.git/index index
	version=0.1.0+git20270131093000.$(head_name)
	if ((EUID)); then
		export GIT_TEST_ASSUME_DIFFERENT_OWNER=1
	else
		chown -R 1234 ours
	fi
	run -128 git -C ours status
	is_version "$version"
	cmp index ours/.git/index
}

@test "a linked work tree has a version, under any name, and so has a clone without git" {
	mock_project
	git -C ours worktree add -q --detach "../$ODD_NAME"
	is_version "0.1.0+git20270131093000.$(head_name)" "$ODD_NAME"
	mock git <<<'echo "git: not found" >&2; exit 127'
	is_version 0.1.0+git0.unknown
}

@test "the command says the version of its source" {
	version=$("$TOP/dist/version")
	MAKEFLAGS='' make -s -C "$TOP" BUILD="$PWD/build" "$PWD/build/cli/main.o"
	grep -qF "unstall $version" build/cli/main.o
}
