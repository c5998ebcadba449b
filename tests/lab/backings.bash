# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034
#
# For the tests of the backings scenario. Load it after lab.bash and safety.bash.

BACKINGS='unstall-runner backings --dir=/scratch'
HUGETLB_CASES=private_hugetlb,shared_hugetlb
PROTECTED=(after_protect after_rw_to_r)
RELEASED=(after_release after_r_to_rw)

# assert_reads OPERATOR FAULTS CASE PHASE...: the faults of each such sweep.
assert_reads() {
	local phase

	for phase in "${@:4}"; do
		assert_samples faults "$1" "$2" "case=$3" "phase=$phase" || return
	done
}

# assert_writes_are_stopped CASE...: until the release, and then they arrive.
assert_writes_are_stopped() {
	local name check

	for name; do
		for check in write_is_stopped write_arrives guest_data; do
			assert_checks "case=$name" "name=$check" || return
		done
	done
}

assert_hugetlb_is_kept() {
	assert_reads '==' 0 private_hugetlb "${PROTECTED[@]}" "${RELEASED[@]}" || return
	assert_reads '==' 0 shared_hugetlb "${PROTECTED[@]}" "${RELEASED[@]}"
}
