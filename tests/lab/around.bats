#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
#
# A fault also maps the neighbours that the host already has.
# tests/deep/around.bats has the other hosts, and the costs beside stock's.
#
# bats file_tags=no:ppc64le

load lab
load around

setup_file() {
	local pages host=()

	if [[ $LAB_ARCH == riscv64 ]]; then
		around_commands
	else
		around_commands all
		host=(--numa)
	fi
	on_and_off rewritten "$RESTORE --size=4M --source=memfd --access=both"
	lab_command sparse "$RESTORE --size=16M --source=anon --stride=64"
	lab_command copies "$RESTORE --size=2M --source=file --stride=16 --write-all"
	lab_command vcpus "$RESTORE --size=4M --source=all --order=random --access=both --vcpus=3"
	if [[ $LAB_ARCH == x86_64 ]]; then
		for pages in huge small; do
			on_and_off "nested-$pages" "$RELEASE --access=write --nested=$pages"
		done
	fi
	lab_boot ours patched "${host[@]}"
}

setup() {
	need_map_around
}

@test "a guest that goes through resident memory either way faults once in 64 pages at most" {
	resident_in_order ours
}

@test "in random order it faults once in 10 pages at most" {
	resident_at_random ours
}

@test "the counter has every page that took no fault of its own" {
	lab_result ours resident
	assert_samples mapped_around_per_page '>=' 0.9 phase=counted
	assert_samples mapped_around_per_page '<' 1 phase=counted
	lab_result ours resident-off
	assert_samples mapped_around_per_page == 0 phase=counted
}

@test "reading a file or a memfd from the page cache faults only as often as the host does" {
	from_page_cache ours
}

@test "writing what was just read from a memfd's page cache takes no more faults" {
	assert_gain ours rewritten 0.07 phase=counted
	lab_result ours cached
	assert_samples faults == 0 phase=write_after_counted source=memfd
}

@test "a server's chunk costs the guest two faults at most, and the server one miss" {
	behind_server ours
}

# riscv does not look a page up a second time.
# bats test_tags=no:riscv64
@test "copy-on-write of a private file's page takes one fault, not two" {
	copied_on_write ours
}

# riscv has no uffd-wp.
# bats test_tags=no:riscv64
@test "reading and then writing after a release hardly faults" {
	after_release ours
}

@test "reading and then writing after mprotect() allows it hardly faults" {
	after_upgrade ours
}

@test "reading after migration or merging hardly faults" {
	after_relocation ours
}

@test "a guest that touches one page in 64 has no other page mapped" {
	lab_result ours sparse
	assert_samples faults_per_page == 1 phase=counted
	assert_samples mapped_around_per_page == 0 phase=counted
}

@test "writing pages that were mapped ahead but never read leaves a private file alone" {
	lab_result ours copies
	assert_samples mapped_around_per_page '>=' 1 phase=counted
	assert_checks name=file_unchanged
	assert_checks
}

@test "several vCPUs restore the right data from every source" {
	lab_result ours vcpus
	assert_checks
}

# A stock kernel prefetches 8 pages, which a kept read-only entry must not defeat.
# bats test_tags=no:arm64,no:riscv64
@test "a nested guest that writes after a release faults once in 8 pages at most" {
	assert_gain ours nested-huge "$FEW" phase=after_release
	assert_gain ours nested-small 0.125 phase=after_release
}
