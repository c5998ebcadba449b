#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Each cause in turn on one of libvirt's two guests, which have their RAM at the
# same address; and the time that top reports against the guest's own measure.
# The tests of times need an idle build machine.
# bats file_tags=no:arm64,no:riscv64,no:ppc64le
# shellcheck disable=SC2016,SC2154

load ../lab/lab
load ../lab/operator

# step 'FUNCTION ARGS...': queue a function of stall-host.bash.
step() {
	lab_prepare "bash /bin/stall-host $1"
}

# trial NAME 'DISTURBANCE VICTIM'
trial() {
	lab_command "$1" "bash /bin/stall-host trial $2"
}

describe() {
	lab_command addresses 'bash /bin/stall-host prepare'
	lab_command locks_before 'bash /bin/stall-host locks_taken'
	step start_top
	trial nothing 'nothing web'
	lab_command locks_after 'bash /bin/stall-host locks_taken'

	trial split 'split web'
	step 'unshare web'
	trial collapse 'collapse web'
	trial snapshot 'snapshot web'
	trial memslot 'memslot web'
	trial dirty_log 'dirty_log db'
	trial dump 'dump db'
	trial protect 'protect web'
	trial userfaultfd 'userfaultfd web'
	trial frozen 'frozen web'
	trial quota 'quota web'
	trial migration 'migration web'
	trial numa 'numa web'
	trial discard 'discard web'
	step 'unshare web'
	trial copy_on_write 'copy_on_write db'
	step 'unshare db'
	trial ksm 'ksm web'
	step 'unwatched web discard'
	trial first_touch 'resume web'
	trial swap_in 'swap_in web'
	trial reclaim 'reclaim web'
	trial unprotects 'reclaim_beside_unprotects web'

	host_boot "$1" "$2" --numa --swap 512M --append norandmaps --timeout 3000 \
		--add "$BATS_FILE_TMPDIR/meddle" --add "$BATS_FILE_TMPDIR/db.xml:/lab/guests/db.xml" \
		--add "$TOP/tests/deep/stall-host.bash:/bin/stall-host"
}

setup_file() {
	cc -D_GNU_SOURCE -O2 -static -o "$BATS_FILE_TMPDIR/meddle" "$TOP/tests/deep/meddle.c"
	sed 's/@name@/db/; s/@cpus@/1-2/; s/quiet/& writes=32/' "$TOP/lab/debian/guest.xml" \
		>"$BATS_FILE_TMPDIR/db.xml"
	describe debian 6.12
	describe ours patched
}

# Of a trial, in seconds: what each cause cost a VM by top, and its guest's requests.
DEFINE='def entries($name): .[].vms[]? | select(.name == $name);
	def causes($name): [entries($name) | .seconds as $s | .causes_percent |
		to_entries[] | .value *= $s / 100] | group_by(.key) |
		map({(.[0].key): (map(.value) | add)}) | add;
	def faults($name): causes($name) | del(."cpu-wait");
	def guest($name): map(select(.guest == $name)) |
		{seconds: (map(.total_us) | add / 1e6), requests: (map(.requests) | add)};'

# figure BOOT TRIAL FILTER
figure() {
	lab_result "$1" "$2" >/dev/null
	jq --slurp "$DEFINE $3" <<<"$output"
}

# blames BOOT TRIAL VICTIM CAUSE: waiting for a CPU is left out, since the build
# machine adds to it.
blames() {
	lab_result "$1" "$2"
	jq -c --slurp "$DEFINE"' {web: faults("web"), db: faults("db")} |
		map_values(with_entries(select(.value > 0)))' <<<"$output"
	jq -e --slurp --arg victim "$3" --arg cause "$4" "$DEFINE"'
		(faults($victim) | to_entries | max_by(.value)) as $most |
		$most.key == $cause and $most.value > 0 and
		(faults(["web", "db"] - [$victim] | .[0]) | add) < $most.value / 20 and
		all(.[].wrong // 0; . == 0)' <<<"$output"
}

names_each_cause() {
	local cause

	lab_result "$1" addresses
	[[ ${#lines[@]} == 2 && ${lines[0]} == "${lines[1]}" ]]
	for cause in split collapse memslot userfaultfd migration numa discard ksm \
		first_touch swap_in reclaim; do
		blames "$1" $cause web ${cause//_/-}
	done
	blames "$1" copy_on_write db copy-on-write
	blames "$1" dirty_log db dirty-log
	blames "$1" dump db dirty-log
	lab_result "$1" quota
	holds --slurp "$DEFINE"' (causes("web") | ."cpu-wait" > 0.9 * add and add > 4) and
		(causes("db") | add < 2)'
}

@test "on Debian's kernel, top names the VM and each cause" {
	names_each_cause debian
	blames debian protect web protect
}

@test "on our kernel, top names the VM and each cause" {
	names_each_cause ours
	# Only here are they harmless.
	blames ours unprotects web reclaim
	lab_result ours protect
	holds --slurp "$DEFINE"' faults("web").protect > 0 and faults("db").protect == 0'
}

shows_freeze_and_pause() {
	lab_result "$1" frozen
	holds --slurp "$DEFINE"' [entries("web") | select(.stall_percent > 95).cause] |
		length >= 3 and all(. == "userfaultfd")'
	lab_result "$1" swap_in
	holds --slurp "$DEFINE"' any(entries("web"); .paused) and all(entries("db"); .paused | not)'
}

@test "on Debian's kernel, a frozen guest and a paused one show while that lasts" {
	shows_freeze_and_pause debian
}

@test "on our kernel, a frozen guest and a paused one show while that lasts" {
	shows_freeze_and_pause ours
}

@test "on our kernel, watching causes no fault and takes no mmu_lock" {
	lab_result ours locks_before
	before=$output
	lab_result ours locks_after
	[[ $before -gt 0 && $output == "$before" ]]
	lab_result ours nothing
	holds --slurp 'all(.[].vms[]?; .per_second.faults == 0)'
}

# lost BOOT TRIAL NAME: prints the seconds by top and by the guest, each beyond what
# the other guest lost meanwhile to the build machine.
lost() {
	figure "$1" "$2" '"'"$3"'" as $name | (["web", "db"] - [$name])[0] as $other |
		(guest($other) | .seconds / .requests) as $usual |
		(causes($name) | add) - (causes($other) | add),
		(guest($name) | .seconds - .requests * $usual)' | xargs
}

agrees_with_guest() {
	local trial ours theirs status=0

	for trial in reclaim:web swap_in:web snapshot:web dirty_log:db quota:web; do
		read -r ours theirs < <(lost "$1" "${trial%:*}" "${trial#*:}")
		printf '# %s, %s: %.2f s by top, %.2f s by the guest\n' "$1" "${trial%:*}" "$ours" "$theirs" >&3
		awk "BEGIN { exit !($ours >= 0.75 * $theirs && $ours <= 1.25 * $theirs) }" || status=1
	done
	return $status
}

@test "on Debian's kernel, the time lost is within 25% of the guest's own measure" {
	agrees_with_guest debian
}

@test "on our kernel, the time lost is within 25% of the guest's own measure" {
	agrees_with_guest ours
}

@test "on Debian's kernel, an undisturbed guest loses less than 1%" {
	percent=$(figure debian nothing '[.[].vms[]?.stall_percent] | add / length')
	assert_number "$percent" '<' 1
}

@test "the estimate is within 20 points of what our kernel removes" {
	local trial stock patched avoidable status=0

	for trial in snapshot swap_in; do
		read -r stock _ < <(lost debian $trial web)
		read -r patched _ < <(lost ours $trial web)
		avoidable=$(figure debian $trial '[entries("web") | .avoidable_percent * .seconds / 100] | add')
		awk -v trial=$trial "BEGIN {
			estimate = 100 * $avoidable / $stock
			real = 100 * ($stock - $patched) / $stock
			printf \"# %s: estimated %.0f%%, removed %.0f%%\n\", trial, estimate, real
			exit (estimate - real) ^ 2 > 20 ^ 2
		}" >&3 || status=1
	done
	return $status
}
