# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2016,SC2034,SC2154
# For the tests that disturb libvirt's guests through stall-host.bash.

# step 'FUNCTION ARGS...': queue a function of stall-host.bash.
step() {
	lab_prepare "bash /bin/stall-host $1"
}

# trial NAME 'DISTURBANCE VICTIM'
trial() {
	lab_command "$1" "bash /bin/stall-host trial $2"
}

# trials_boot NAME KERNEL CPUS [OPTION]...: CPUS are those that may run a guest.
trials_boot() {
	local dir=$BATS_FILE_TMPDIR

	cc -D_GNU_SOURCE -O2 -static -o "$dir/meddle" "$TOP/tests/deep/meddle.c"
	sed "s/@name@/db/; s/@cpus@/$3/; s/quiet/& writes=32/" "$TOP/lab/debian/guest.xml" \
		>"$dir/db.xml"
	host_boot "$1" "$2" "${@:4}" --append norandmaps \
		--add "$dir/meddle" --add "$dir/db.xml:/lab/guests/db.xml" \
		--add "$TOP/tests/deep/stall-host.bash:/bin/stall-host"
}

# Of a trial, in seconds: what each cause cost a VM by top, and its guest's requests.
DEFINE='def entries($name): .[].vms[]? | select(.name == $name);
	def causes($name): [entries($name) | .seconds as $s | .causes_percent |
		to_entries[] | .value *= $s / 100] | group_by(.key) |
		map({(.[0].key): (map(.value) | add)}) | add;
	def faults($name): causes($name) | del(."cpu-wait");
	def guest($name): map(select(.guest == $name)) |
		{seconds: (map(.total_us) | add / 1e6), requests: (map(.requests) | add)};'
