# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034
#
# The release that each series was reviewed against. It is safe only with that
# release's stable fixes, even where its patches apply without them.
#
# This has a file to itself so that raising one leaves the other's passes current.

declare -gA linux_oldest=([7.3]=7.3.11 [6.12]=6.12.123)
