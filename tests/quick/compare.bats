#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# unstall compare and result files. The fixtures' figures are made up.
# shellcheck disable=SC2119,SC2120

load cli

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	cp "$FIXTURES/result-v1.json" stock.json
	unstall bench --records "$FIXTURES/patched.records" --json - >patched.json
}

# edit FILTER: changes patched.json.
edit() {
	jq "$1" patched.json >edited
	mv edited patched.json
}

compare() {
	unstall compare "$@" stock.json patched.json
}

@test "a version 1 file compares, with ratios that say which way" {
	run -0 compare
	row 'stock patched ratio'
	row 'released: p99 latency \* 80 us ±13% 800 ns ±3% 100x lower'
	row 'released: pages per s \* 16k ±7% 2M ±5% 125x higher'
	row 'released: faults per page 1 0 to zero'
	row 'released: TLB flushes 4096 \(i\) 0 to zero'
	has "switched off: keep_on_split"
	has "not a hardware result"
}

@test "a difference within the spread is marked" {
	run -0 compare
	row 'undisturbed: p99 latency .* 1.02x higher ~'
}

@test "neither a missing value nor a small one is shown as 0" {
	run -0 compare
	row 'released: mmu locks - 0 -'
	row 'released: faults per page 1 0.000244 4098x lower'
	edit 'del(.runs[0].cases[1])'
	run -0 compare
	row 'released: faults per page 1 - -'
	has "only stock has the case snapshot: shared memfd"
}

@test "unlike hosts are not comparable, and get no ratio or plot" {
	cp patched.json original
	for change in arch='"arm64"' cpus=8 page_size=65536 emulated=false; do
		jq ".runs[0].host.$change" original >patched.json
		run -3 compare --plot p.svg
		has "not comparable: the hosts differ in ${change%=*}"
		lacks lower
		[ ! -e p.svg ]
	done
}

@test "unlike parameters are not comparable, and the table shows which" {
	edit '.runs[0].cases[].parameters.pages = "8192"'
	run -3 compare
	has "no case has the same scenario and parameters"
	has '8192 pages'
	has '4096 pages'
}

@test "a case that is repeated is kept apart" {
	edit '.runs += .runs'
	run -0 compare
	row 'snapshot: anonymous memory #2'
}

@test "a failed check fails the comparison, whatever rows are shown" {
	edit '.runs[0].cases[0].checks[0].result = "fail"'
	run -1 compare --brief
	has "patched: snapshot: anonymous memory, 4096 pages: check saved_copy failed"
}

@test "wrong bytes in one repeat fail the comparison, though no check did" {
	edit '.runs[0].cases[0].phases.released.metrics.wrong_bytes[2] = 1'
	echo 'Faults | metric=faults_per_page' >rows
	run -1 compare --rows rows
	has "patched: snapshot: anonymous memory, 4096 pages: phase released had wrong bytes in 1 of 3 repeats"
	run -1 unstall compare patched.json stock.json
	edit '.runs[0].host.cpus = 99'
	run -1 compare
}

@test "--brief keeps faults, p99 and any damage" {
	run -0 compare --brief
	[ "$(grep -c '^  [a-z]*: ' <<<"$output")" = 4 ]
	edit '.runs[0].cases[0].phases.control.metrics.wrong_bytes[0] = 8'
	run -1 compare --brief
	row 'undisturbed: wrong bytes 0 0 \(0 to 8\) same'
}

@test "--rows chooses, orders and labels, and shows what it cannot find" {
	cat >rows <<-'EOF'
		  # A comment.
		  Read p99 | backing=memfd phase=released metric=p99_ns

		Faults | scenario=snapshot phase=released metric=faults_per_page
		Absent | scenario=other metric=p99_ns
	EOF
	run -0 compare --rows rows
	[[ ${lines[1]} == "Read p99 *"*"100x lower" ]]
	row 'Faults \(snapshot: anonymous memory; released\) 1 0 to zero'
	row 'Absent - - -'
	run -0 compare --rows rows --markdown
	has '| Read p99 \* | 100 us | 1 us | 100x lower |'
	echo 'no bar' >>rows
	run -1 compare --rows rows
	has "rows:6: expected"
}

@test "--tsv gives twelve fields a row, which are empty where nothing was measured" {
	cat >rows <<-'EOF'
		Read p99 | backing=anon phase=released metric=p99_ns
		Flushes | backing=anon metric=tlb_flushes
		Locks | metric=mmu_locks
		Absent | metric=absent
	EOF
	compare --rows rows --tsv | tr '\t' '|' >got
	diff - got <<-'EOF'
		Read p99|80 us ±13%|80000|76000|90000|3|800 ns ±3%|800|790|820|3|100x lower
		Flushes|4096 (i)|4096|4096|4096|3|0|0|0|0|3|to zero
		Locks||||||0|0|0|0|3|-
		Absent|||||||||||-
	EOF
	run -2 compare --tsv --markdown
}

@test "without --rows, --tsv names each row by the keys that choose it" {
	compare --tsv >all
	[ "$(wc -l <all)" = 12 ]
	cut -f1 all | sed 's/.*/& | &/' >rows
	compare --rows rows --tsv | diff all -
}

@test "the plot is an SVG with a panel for each phase" {
	run -0 --separate-stderr compare --plot p.svg
	[ -z "$stderr" ]
	xmllint --noout --nonet p.svg
	[ "$(grep -c 'latency in the guest (emulated)' p.svg)" = 3 ]
	grep -q '>Undisturbed<' p.svg
	grep -q '>snapshot: shared memfd, 4096 pages<' p.svg
}

@test "names stay text in the table and the plot" {
	# shellcheck disable=SC1003,SC2016
	name=$(printf '%s\n\e[2J\xff' '<b>&amp;& `touch x` '\''."@a{^_\')
	mv patched.json "$name.json"
	run -0 unstall compare --plot p.svg stock.json "$name.json"
	has '\x0a\x1b[2J\xff'
	xmllint --nonet --xpath 'string(/)' p.svg | grep -F "${name%$'\n'*}"
	[ ! -e x ]
}

@test "a file keeps its name, and the table its columns, in any locale" {
	mv patched.json après.json
	LC_ALL=C.UTF-8 unstall compare stock.json après.json >expected
	for locale in '' LC_ALL=POSIX LANG=xx_XX.UTF-8; do
		# shellcheck disable=SC2086
		run -0 limited env -i $locale "$BUILT/unstall" compare stock.json après.json
		row 'stock après ratio'
		diff expected - <<<"$output"
	done
}

@test "a plot that cannot be drawn says why" {
	run -1 env PATH=/absent "$BUILT/unstall" compare --plot p.svg stock.json patched.json
	has "cannot run gnuplot"
	edit 'del(.runs[].cases[].phases[].latency_ns)'
	run -1 unstall compare --plot p.svg patched.json patched.json
	has "nothing to plot"
	run -2 compare --plot p.png
	[ ! -e p.svg ]
}

@test "a BOM, CRLF or other indentation changes nothing" {
	compare >expected
	cp stock.json clean
	while read -r -a filter; do
		"${filter[@]}" <clean >stock.json
		run ! cmp -s clean stock.json
		compare | diff expected -
	done <<-'EOF'
		sed 1s/^/\xef\xbb\xbf/
		sed s/$/\r/
		jq -c .
		jq --tab .
		jq .later={"member":[1]}
	EOF
}

@test "UTF-16 is refused, with a command that converts it" {
	compare >expected
	iconv -t UTF-16 stock.json >wide.json
	run -1 unstall compare wide.json patched.json
	has "wide.json: not a text file in UTF-8"
	has "iconv -f UTF-16 -t UTF-8"
	iconv -f UTF-16 -t UTF-8 wide.json >stock.json
	compare | diff expected -
}

@test "a file cut anywhere is called truncated" {
	cp stock.json clean
	for ((size = 1; size < $(wc -c <clean) - 1; size += 53)); do
		head -c "$size" clean >stock.json
		run -1 compare
		has "stock.json: truncated"
	done
}

@test "a file of the wrong shape is refused with the place" {
	cp patched.json original
	while IFS='|' read -r filter message; do
		jq "$filter" original >patched.json
		run -1 compare
		has "patched.json: $message"
	done <<-'EOF'
		empty|the file is empty
		[.]|not an unstall result file
		.version = 2|has format version 2
		.runs = []|holds no run
		del(.runs[0].host.arch)|runs[0].host.arch is missing
		.runs[0].cases[1].phases.released.metrics.p99_ns = ["1"]|runs[0].cases[1].phases.released.metrics.p99_ns[0] is not a number
	EOF
	run -1 unstall compare stock.json "$FIXTURES/stock.records"
	has "holds records"
	run -1 unstall compare stock.json absent
	has "cannot open absent"
	run -1 unstall compare stock.json .
	has "Is a directory"
	run -2 unstall compare stock.json
}

@test "a file over 8 MiB or 16 levels is refused" {
	run -1 unstall compare stock.json /dev/zero
	has "larger than the limit of 8 MiB"
	edit '.later = [[[[[[[[[[[[[[["[[["]]]]]]]]]]]]]]]'
	run -0 compare
	edit '.later = [.later]'
	run -1 compare
	has "deeper than the limit of 16 levels"
}
