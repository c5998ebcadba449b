# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034
#
# The races between faults and invalidations: $HOLD plays those that --race
# names, and $HOLD_ALL every one that the series for $BASE has the hooks for.

HOLD='unstall-runner hold'
HOLD_ALL=$HOLD
if [[ ${BASE:-7.3} == 6.12 ]]; then
	HOLD+=' --history=32'
	HOLD_ALL="$HOLD --race=same_page,next_page,far_page,huge_neighbour,huge_far"
	HOLD_ALL+=,full_history,overflow_far,overflow_same_page,opened_later,inside
	HOLD_ALL+=,outside,between,first_of_two,second_of_two,inside_huge
	HOLD_ALL+=,overflow_open,overflow_closed
fi
