# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034
# A mock host's pagemap and kpageflags, as plain files.

PAGE=$(getconf PAGESIZE)
BITMAP=sys/kernel/mm/page_idle/bitmap
PRESENT=$((1 << 63)) EXCLUSIVE=$((1 << 56))
LRU=$((1 << 5)) HEAD=$((1 << 15)) TAIL=$((1 << 16))
HUGETLB=$((1 << 17)) KSM=$((1 << 21))

# words FILE INDEX VALUE...
words() {
	local value shift

	for value in "${@:3}"; do
		for shift in 0 8 16 24 32 40 48 56; do
			printf '\\x%02x' $((value >> shift & 255))
		done
	done | xargs -0 printf |
		dd of="root/$1" bs=8 seek="$2" conv=notrunc iflag=fullblock status=none
}

# map PFN...: the first pages of guest RAM, in process $PID or else 11.
map() {
	local pfn entries=()

	for pfn; do
		entries+=($((PRESENT | pfn)))
	done
	words "proc/${PID:-11}/pagemap" $((0x10000000 / PAGE)) "${entries[@]}"
}
