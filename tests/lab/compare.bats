#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# make compare, as the README gives it, on the kernels that the other tests boot
# bats file_tags=stock,no:arm64,no:riscv64,no:ppc64le

load lab
load around

# Apart from the results that the user may have made.
OUT=$BUILD/tests/compare
TABLE=$BATS_FILE_TMPDIR/table

# Wide figures make a long label go on in indented lines below its row.
unwrap_labels() {
	awk '/^    [^ ]/ { sub(/  +/, " " substr($0, 5) "  ", row); next }
		NR > 1 { print row }
		{ row = $0 }
		END { print row }'
}

setup() {
	if [[ -n ${LAB_KERNELS-} && " $LAB_KERNELS " != *' x86_64:patched '* ]]; then
		skip "x86_64:patched is not in LAB_KERNELS"
	fi
	if [[ ! -e $TABLE.made ]]; then
		touch "$TABLE.made"
		# Without this one, make compare would build two lean kernels.
		"$TOP/lab/kernel" x86_64 stock >/dev/null
		rm -rf "$OUT/compare"
		MAKEFLAGS='' make -s -C "$TOP" compare ARCH=x86_64 BUILD="${OUT#"$TOP"/}" \
			>"$TABLE.part" 3>&-
		unwrap_labels <"$TABLE.part" >"$TABLE"
	fi
	cat "$TABLE"
}

# figure LABEL 2|3: print the number in the stock or the patched column of that row.
figure() {
	awk -F '  +' -v label="$1" -v column="$2" '$1 == label || $1 == label " *" {
		split($column, words, " ")
		print words[1]
	}' "$TABLE"
}

# falls_to LIMIT LABEL...: from about one for each page or call, or more.
falls_to() {
	local label

	for label in "${@:2}"; do
		assert_number "$(figure "$label" 2)" '>=' 0.99 "$label, on stock"
		assert_number "$(figure "$label" 3)" '<=' "$1" "$label, when patched"
	done
}

@test "the table has a figure from each kernel in each of its rows" {
	mapfile -t labels < <(sed -n '/^[^#]/s/ | .*//p' "$TOP/lab/compare.rows")
	((${#labels[@]}))
	for label in "${labels[@]}"; do
		assert_number "$(figure "$label" 2)" '>=' 0 "$label"
		assert_number "$(figure "$label" 3)" '>=' 0 "$label"
	done
}

# Mappings that were dropped and then mapped around would leave 0.002 at least.
@test "the table shows the faults, locks and flushes gone, and no wrong byte" {
	falls_to 0.001 'Read faults/page after '{protect,release,'mprotect upgrade'}', '{anon,memfd} \
		'Read faults/page after release, THP' \
		{mmu_lock,'TLB flushes'}' per release, '{anon,memfd}
	for label in 'Wrong bytes in the snapshot, '{anon,memfd}; do
		[[ $(figure "$label" 2) == 0 && $(figure "$label" 3) == 0 ]]
	done
}

@test "the table shows few faults in a restore, and for writes after a release" {
	falls_to "$FEW" 'Write faults/page after release, anon' 'Read faults/page in a restore, anon'
	falls_to 0.07 'Read faults/page in a restore, private file'
	falls_to 0.04 'Read faults/page in a restore, UFFDIO_COPY'
}

@test "the times are labelled as emulated, and the result files and the plot are left" {
	grep -q '^Read p99 after release, anon \*' "$TABLE"
	grep -q '^\* Timed under emulation' "$TABLE"
	jq -es 'length == 2' "$OUT"/compare/x86_64*/{stock,patched}.json
	xmllint --noout "$OUT"/compare/x86_64*/latency.svg
}
