#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The figures in the docs are those of the result files. The other tests take
# made-up measurements, with scripts in the place of the lab.
# shellcheck disable=SC2016,SC2153

load cli

# stub PATH: put the script on standard input there.
stub() {
	{ echo '#!/bin/bash' && cat; } >"$1"
	chmod +x "$1"
}

stub_lab() {
	stub lab/setup </dev/null
	stub lab/kernel <<<'echo "/images/$2"'
	stub lab/qemu <<<'echo lab/emulator'
	stub lab/emulator <<<'echo "QEMU emulator version 10.1.2 (made up)"'
	stub lab/boot <<-'EOF'
		kernel=${2##*/} n=0
		echo "$kernel" >>build/boots
		while [[ $1 != -- ]]; do
			if [[ $1 == --out ]]; then
				out=$2
			fi
			shift
		done
		mkdir -p "$out"
		for line in "${@:2}"; do
			n=$((n + 1)) side=$kernel
			if [[ $line == *=0 ]]; then
				side=stock
			fi
			cp "build/$side.records" "$out/$n.out"
			touch "$out/$n.err"
			echo "${STATUS:-0}" >"$out/$n.status"
		done
		eval "${DURING_BOOT-}"
	EOF
}

# records METRICS [RESULT]
records() {
	cat <<-EOF
		host arch=x86_64 kernel=7.3.1 cpus=2 page_size=4096 emulated=1
		case scenario=snapshot size=4096
		sample phase=read repeat=0 $1
		histogram phase=read 100=90 1000=9 2000=1
		check name=guest_data result=${2:-pass} reason=
		end status=ok
	EOF
}

describe_project() {
	cat >results/measurements <<-'EOF'
		Measurement: counts
		Labs: 7.3/x86_64 7.3/arm64
		Boot: --icount
		Run: snapshot
		Run[riscv64]: elsewhere

		Measurement: sleep
		Labs: 7.3/x86_64
		Switch: sleep_on_retry
		Run: snapshot

		Measurement: latency
		Labs: 7.3/x86_64
		Timed: yes
		Rounds: 3
		Run: snapshot
	EOF
	cat >results/rows <<-'EOF'
		Table: all
		Page: docs/results.md
		Labs: 7.3/x86_64 7.3/arm64

		Row: Faults
		From: counts metric=faults
		Tables: all
		Groups: upgrade

		Row: Locks
		From: counts metric=locks
		Tables: all

		Row: Instructions
		From: counts metric=p99_ns
		Only: arm64
		Tables: all

		Row: Blocked faults
		From: sleep metric=faults
		Tables: all

		Row: Read p99
		From: latency metric=p99_ns
		Tables: all
		Plot: docs/latency.svg
	EOF
	printf '<!-- %s -->\n' {'make figures:','end of'}\ origin {'make figures:','end of'}\ all \
		>docs/results.md
}

commit() {
	git add -A
	git -c user.name=test -c user.email=test@example.org commit -qm "$1"
}

# Go to a small checkout, on a machine where no CPU does anything.
make_project() {
	cd "$BATS_TEST_TMPDIR" || return
	mkdir -p results lab build/bin docs kernel/7.3/11-upgrade
	cp -r "$TOP/scripts" .
	cp "$TOP"/results/{measure,figures,*.sh} results
	ln -s "$BUILT/unstall" build
	echo 'all runner init:' >Makefile
	echo build >.gitignore
	stub_lab
	stub build/bin/sleep </dev/null
	describe_project
	records 'faults=512 p99_ns=5119' >build/stock.records
	records 'faults=1 p99_ns=333 locks=0' >build/patched.records
	echo 'cpu 0 0 0 0 0 0 0 0' >build/stat
	export BUILD=build RESULTS_PROC_STAT=$PWD/build/stat PATH=$PWD/build/bin:$PATH
	export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
	unset BASE SERIES LINUX
	git init -q
	commit start
}

make_figures() {
	make_project
	results/measure
	results/figures
}

@test "the docs and the cover letters show what the result files hold" {
	"$TOP/results/figures" --check
}

@test "a result file says what made it, and names no host or path" {
	make_project
	results/measure counts arm64
	[[ $(echo results/7.3/*/*/*) == "$(echo results/7.3/arm64/counts/{patched,stock}.json)" ]]
	unstall compare results/7.3/arm64/counts/{stock,patched}.json
	jq -e --arg commit "$(git rev-parse HEAD)" '.origin | .commit == $commit and
		.machine.cores > 0 and (.machine.emulator | contains("10.1.2")) and
		(.commands[0] | endswith("--icount -- \u0027unstall-runner snapshot\u0027"))' \
		results/7.3/arm64/counts/stock.json
	run -1 grep -rF -e "$PWD" -e /images results/7.3
}

@test "timed boots take turns, and become repeats" {
	make_project
	results/measure timed
	[[ $(xargs <build/boots) == 'stock patched patched stock stock patched' ]]
	jq -e '.runs[0].cases[0].phases.read.metrics.faults == [1, 1, 1]' \
		results/7.3/x86_64/latency/patched.json
}

@test "a changed tree, a busy machine and an unknown name boot nothing" {
	make_project
	touch new.c
	run -1 results/measure
	has new.c
	rm new.c

	stub build/bin/sleep <<<'read -r _ busy _ <build/stat
		echo "cpu $((busy + 100000)) 0 0 0 0 0 0 0" >build/stat'
	run -1 results/measure latency
	has 'this measurement is timed, and other programs use'

	run -2 results/measure counts 7.3/amr64
	has "'7.3/amr64' is no measurement"
	[[ ! -e build/boots ]]
}

@test "a measurement that fails, or is disturbed, replaces nothing" {
	make_project
	results/measure latency
	commit results
	records faults=2 >build/patched.records

	STATUS=1 run -1 results/measure latency
	has "'unstall-runner snapshot' failed on the stock kernel"
	DURING_BOOT='exit 1' run -1 results/measure latency
	DURING_BOOT='echo "cpu 100000 0 0 0 0 0 0 0" >build/stat' run -1 results/measure latency
	has 'during this timed measurement'
	DURING_BOOT='touch new.c' run -1 results/measure latency
	rm new.c
	run -0 results/measure --trial latency
	records faults=2 fail >build/patched.records
	run -1 results/measure latency
	has 'check guest_data failed'
	[[ -z $(git status --porcelain) ]]
}

@test "tables and letters show the files' figures, and a dash for what is missing" {
	make_figures
	run cat docs/results.md
	has 'Linux 7.3.1, in hosts that QEMU 10.1.2'
	has '| Faults | 512 → 1 | 512 → 1 |'
	has '| Locks | – → 0 | – → 0 |'
	has '| Instructions | – | 5119 → 333 (15.4x) |'
	has '| Blocked faults, `sleep_on_retry` off → on | 512 → 1 | – |'
	has '| Read p99 (emulated) | 5.12 us → 333 ns (15.4x) | – |'
	run cat kernel/7.3/11-upgrade/figures
	row 'arm64: 512 -> 1'
	(($(wc -L <<<"$output") <= 72))
	xmllint --noout docs/latency.svg
}

@test "the headline table is what unstall compare prints, and must lack no figure" {
	make_project
	printf '\n%s\n' 'Measurement: headline' 'Labs: 7.3/x86_64' 'Rounds: 2' 'Run: all' \
		>>results/measurements
	printf '\n%s\n' 'Table: bench-all' 'Page: README.md' 'Labs: 7.3/x86_64' 'From: headline' \
		>>results/rows
	printf '<!-- %s bench-all -->\n' 'make figures:' 'end of' >README.md
	commit headline
	results/measure counts sleep latency
	run -1 results/figures
	has 'headline has not been measured'
	commit figures

	cp "$FIXTURES/headline-stock.records" build/stock.records
	cp "$FIXTURES/headline-patched.records" build/patched.records
	results/measure headline
	results/figures
	grep -qF '| Reader: faults per page over a snapshot | 2 | 0 | to zero |' README.md
	diff <(unstall compare --markdown results/7.3/x86_64/headline/{stock,patched}.json) \
		<(sed 1,2d README.md | head -n -2)
	commit measured

	sed -i 's/ hot_evicted=[0-9]*//' build/stock.records
	results/measure headline
	run -1 results/figures
	has "lack a figure of the table 'bench-all'"
}

@test "the check notices an edited table, letter, plot or result, and writes nothing" {
	make_figures
	commit figures
	results/figures --check
	for file in docs/results.md kernel/7.3/11-upgrade/figures docs/latency.svg \
		results/7.3/x86_64/latency/stock.json; do
		sed -i 's/512/511/; s/<svg/& id="edited"/' $file
		run -1 results/figures --check
		has 'differs from the result files'
		[[ $(git diff --name-only) == "$file" ]]
		git checkout -q .
	done
}

@test "a row without a measurement fails, and so does a measurement that has changed" {
	make_figures
	commit figures
	sed -i s/metric=locks/metric=lokcs/ results/rows
	run -1 results/figures
	has "nothing in results/7.3/arm64/counts matches the row 'Locks'"
	grep -qF '| Locks | – | – |' docs/results.md
	git checkout -q .

	sed -i 's/^Boot: --icount/& --numa/' results/measurements
	run -1 results/figures --check
	has 'counts has changed since it was measured on 7.3/x86_64'
	git checkout -q .

	rm -r results/7.3/x86_64/sleep
	run -1 results/figures --check
	has 'sleep has not been measured on 7.3/x86_64'
}
