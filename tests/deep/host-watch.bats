#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# top, metrics and wss on the Debian host, beside libvirt's guests; and there
# and in the small lab, that they and a VMM never wait for each other.
# bats file_tags=no:arm64,no:riscv64,no:ppc64le
# shellcheck disable=SC2016

load ../lab/lab
load ../lab/operator

STUCK='the VMM is stuck with its mmap lock held'

# watch NAME 'FUNCTION ARGS...': queue a function of watch-host.bash.
watch() {
	lab_command "$1" "bash /bin/watch-host $2"
}

setup_file() {
	local options=(--swap 128M --add "$BATS_FILE_TMPDIR/vmm"
		--add "$TOP/tests/deep/watch-host.bash:/bin/watch-host")

	cc -O2 -static -o "$BATS_FILE_TMPDIR/vmm" "$TOP/tests/deep/vmm.c"

	watch top 'squeezed web unstall top --once --json --sort name --interval 5'
	watch metrics 'squeezed db scrape'
	watch - make_disk
	watch stuck_guest 'stuck_guest web'
	lab_command recovered 'guest-latency web 1 && virsh "destroy web; destroy db"'
	watch stuck_vmm stuck_vmm
	watch stuck_damon stuck_under_damon
	watch unit stuck_under_unit
	watch waits 'waits 1024 3'
	host_boot debian 6.12 "${options[@]}" --timeout 1500

	lab_command wss 'for name in web db; do unstall wss $name --window 3 --json; done'
	watch top 'squeezed web unstall top --once --json --sort name --interval 5'
	watch metrics 'squeezed db scrape'
	host_boot ours patched "${options[@]}" --timeout 1500

	for kernel in stock patched; do
		watch - make_disk
		watch stuck_vmm stuck_vmm
		[[ $kernel == patched ]] || watch waits 'waits 1024 3'
		operator_boot $kernel $kernel "${options[@]}" --timeout 600
	done
}

# tried NAME FILTER: holds of what that try left.
tried() {
	holds --slurp --arg name "$1" --arg stuck "$STUCK" \
		"map(select(.name == \$name))[0] | $2"
}

serves() {
	grep -Eqx "$1" <<<"$output" || fail "$output"
}

nothing_hung() {
	# The lock was really held: ps would have hung.
	tried control '.status == 124'
	tried top '.status | IN(0, 3)'
	tried metrics '.status | IN(0, 3)'
	tried check '.output | fromjson | .stalls != []'
	tried wss '.status == 3 and (.errors | contains($stuck))'
	tried wss_range '.status == 3 and (.errors | contains($stuck))'
	tried left '.output == ""'
}

survives_stuck_vmm() {
	lab_result "$1" stuck_vmm
	nothing_hung
	tried top '.output | fromjson | .vms[0] | (.name | startswith("(kvm/")) and
		.pid > 0 and .per_second.faults == 0 and (.notes[0] | contains($stuck))'
	tried known '.output | fromjson | [.vms[].name] == ["fresh"]'
}

# Noise only adds to a wait, so the best round of each is compared.
vmm_hardly_waits() {
	lab_result "$1" waits
	holds --slurp 'group_by(.name) | map({(.[0].name): (map(.longest_us) | min)}) |
		add | .wss * 4 < .smaps'
}

top_names_victim() {
	lab_result "$1" top
	holds '[.vms[] | .name, .vmm] == ["db", "libvirt", "web", "libvirt"]'
	holds '.vms[1].causes_per_second.reclaim > 0 and .vms[0].causes_per_second.reclaim == 0'
}

exporter_names_victim() {
	lab_result "$1" metrics
	serves 'node_textfile_scrape_error 0'
	serves 'unstall_up 1'
	serves 'unstall_vm_invalidations_per_second\{cause="reclaim",.*vm="db"\} [0-9.]*[1-9].*'
	serves 'unstall_vm_invalidations_per_second\{cause="reclaim",.*vm="web"\} 0'
}

@test "wss gives up on a VMM that gets stuck under DAMON, which is freed afterwards" {
	lab_result debian stuck_damon
	tried wss '.status == 3 and (.errors | contains($stuck))'
	tried kdamonds '.output == "0\n"'
}

@test "on our kernel, wss measures each of libvirt's guests" {
	lab_result ours wss
	holds --slurp 'map(.name) == ["web", "db"] and all(.ram_bytes == 192 * 1048576 and
		.working_set_bytes > 1048576 and .working_set_bytes < .resident_bytes)'
}

@test "on Debian's kernel, top and node_exporter name the guest under reclaim" {
	top_names_victim debian
	exporter_names_victim debian
}

@test "on our kernel, top and node_exporter name the guest under reclaim" {
	top_names_victim ours
	exporter_names_victim ours
}

@test "a stuck QEMU hangs nothing, and its guest keeps libvirt's name" {
	lab_result debian stuck_guest
	nothing_hung
	tried top '.output | fromjson | [.vms[].name] | sort == ["db", "web"]'
	tried scrape '.output | test("faults_total{.*vm=\"web\"}") and
		test("measured{.*vm=\"db\"} 1")'
	lab_result debian recovered
}

@test "the unit remembers the name of a VM whose VMM gets stuck" {
	lab_result debian unit
	serves 'unstall_vm_faults_total\{.*vm="known"\} 0'
}

@test "a stuck VMM hangs nothing on Debian's 6.12" {
	survives_stuck_vmm debian
}

# bats test_tags=stock
@test "a stuck VMM hangs nothing on a stock kernel" {
	survives_stuck_vmm stock
}

@test "a stuck VMM hangs nothing on the patched kernel, and has all its figures" {
	survives_stuck_vmm patched
	tried top '.status == 0 and (.output | fromjson | all(.vms[0].per_second[]; . != null))'
}

@test "wss makes a VMM wait far less than smaps does, on Debian's 6.12" {
	vmm_hardly_waits debian
}

# bats test_tags=stock
@test "wss makes a VMM wait far less than smaps does, on a stock kernel" {
	vmm_hardly_waits stock
}
