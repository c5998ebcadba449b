#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# What unstall bench shows of each scenario, and what it concludes. The fixtures are
# short runs of each benchmark in the x86_64 lab; their times mean nothing. For protect
# and evict, the stock side is the patched kernel with every switch off.

load cli

STOCK=$FIXTURES/benchmarks-stock.records
PATCHED=$FIXTURES/benchmarks-patched.records

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

# Print the runner's benchmarks. steady only keeps a guest running for other tools.
benchmarks() {
	local name

	for name in $(unstall bench --list | cut -sf1); do
		if [[ -e $TOP/runner/bench/$name.c && $name != steady ]]; then
			echo "$name"
		fi
	done
}

# records FILE SCENARIO: print that scenario's run.
records() {
	awk -v wanted="scenario=$2" '
		{ run = run $0 "\n" }
		$1 == "case" { scenario = $2 }
		$1 == "end" { if (scenario == wanted) printf "%s", run; run = "" }' "$1"
}

# conclusion: print on one line the last paragraph for the records on standard input.
conclusion() {
	unstall bench --records - 2>/dev/null | awk -v RS= '{ last = $0 } END { print last }' |
		paste -sd ' '
}

fits() {
	(($(LC_ALL=C.UTF-8 wc -L <<<"$output") <= 100))
}

@test "every benchmark has a few rows in words, and a conclusion with its figures" {
	# swapin is for x86 alone.
	(($(benchmarks | wc -l) >= 13))
	for name in $(benchmarks); do
		for file in "$STOCK" "$PATCHED"; do
			echo "$name in $file"
			records "$file" "$name" >one
			run -0 unstall bench --records one
			fits
			row '[A-Z].* [0-9][^ ]*( [nmu]?s)?( ±[0-9]+%)?'
			has '--all shows every figure'
			lacks _per_
			lacks '='
			sentence=$(conclusion <one)
			[[ $sentence == *[0-9]*. && $sentence == *host* && $sentence != *[{}]* ]]
		done
	done
}

@test "the verdict, and not only its figures, differs between stock and patched" {
	for name in snapshot mprotect track boundary balloon aging reclaim numa swapin restore relocate \
		protect evict; do
		stock=$(records "$STOCK" $name | conclusion)
		patched=$(records "$PATCHED" $name | conclusion)
		echo "$stock $patched"
		[[ ${stock//[0-9.s]/} != "${patched//[0-9.s]/}" ]]
	done
	[[ $(records "$STOCK" snapshot | conclusion) == *'snapshot stalls'*'2 faults per page'* ]]
	[[ $(records "$PATCHED" snapshot | conclusion) == *'hardly stalls'*'0 faults per page'* ]]
}

@test "a conclusion follows the figures, not the kernel" {
	records "$PATCHED" boundary | sed 's/faults_per_call=1 /faults_per_call=77 /' >worse
	[[ $(conclusion <worse) == *'also unmaps those around it'*'77 faults.' ]]
	records "$STOCK" contend | sed 's/invalidation_ns=.*/invalidation_ns=5000/' >better
	[[ $(conclusion <better) == *'does not even double'*'5 us, against 5 us'* ]]
}

@test "a conclusion labels an emulated time and an inferred count" {
	[[ $(records "$STOCK" fault | conclusion) == *'(timed under emulation).' ]]
	[[ $(records "$STOCK" fault | sed s/emulated=1/emulated=0/ | conclusion) != *emulation* ]]
	[[ $(records "$STOCK" track | sed s/how=counter/how=inferred/ | conclusion) == *'(inferred'* ]]
}

@test "a missing figure is named, and is not taken for good news" {
	records "$PATCHED" snapshot | sed 's/ faults_per_page=[^ ]*//' >uncounted
	run -0 unstall bench --records uncounted
	row 'Faults per page after the release not measured'
	[[ $(conclusion <uncounted) == 'There is no conclusion'*'could not measure faults per page'* ]]
	records "$PATCHED" swapin | sed 's/async_faults_per_page=[^ ]*/async_faults_per_page=0/' >no-wait
	[[ $(conclusion <no-wait) == *'too few reads waited'* ]]
}

@test "phases that were not run leave no row, and the others still conclude" {
	records "$STOCK" snapshot | grep -Ev 'phase=(whole|live|release|after_release)' >part
	run -0 unstall bench --records part
	lacks release
	[[ $(conclusion <part) == 'Write protection stalls'* ]]
}

@test "of several cases the worst is named, and one without figures is counted" {
	{
		records "$PATCHED" track
		records "$PATCHED" track | sed 's/=anon/=memfd/; s/faults_per_page=0 /faults_per_page=3 /'
		records "$PATCHED" track | sed 's/=anon/=thp/; s/ faults_per_page=[^ ]*//'
	} >three
	[[ $(conclusion <three) == 'In the worst of 2 cases (shared memfd), dirty tracking stalls'*'3 faults per page; 1 more could not be judged'* ]]
}

@test "a run that failed gets no verdict" {
	for edit in /guest_data/s/pass/fail/ s/status=ok/status=failed/ s/wrong_bytes=0/wrong_bytes=1/; do
		[[ $(records "$PATCHED" track | sed $edit | conclusion) == 'These figures cannot be trusted'* ]]
	done
}

@test "a selftest ends in what passed, failed and was skipped" {
	cat >selftest <<-'EOF'
		host arch=x86_64 kernel=7.3
		case scenario=matrix backing=anon logging=off
		check name=protect result=pass
		check name=fork result=skip reason=why
		case scenario=matrix backing=thp logging=off
		check name=protect result=fail reason=why
		check name=fork result=pass
		end status=failed
	EOF
	run -1 unstall bench --records selftest
	row 'FAILED: protect'
	[ "${lines[-1]}" = '2 checks passed, 1 failed (protect) and 1 was skipped (fork).' ]
}

@test "an unknown scenario shows all its figures, though it has a benchmark's name" {
	cat >workload <<-'EOF'
		host arch=x86_64 kernel=7.3
		case scenario=snapshot size=268435456 vcpus=2 backing=thp method=read64 new_option=x
		sample phase=snapshot repeat=0 excess_faults=7 sent_bytes=3145728 new_metric=1
		check name=restored result=pass
		end status=ok
	EOF
	run -0 unstall bench --records workload
	row 'snapshot: 256 MiB, 2 vCPUs, transparent huge pages, stress-ng read64, new option x'
	row 'faults beyond pages written 7'
	row 'sent 3 MiB'
	row 'new metric 1'
	[ "${lines[-1]}" = '1 check passed, none failed and none was skipped.' ]
}

@test "--all shows every figure in 100 columns, with no dashes" {
	run -0 unstall bench --records "$STOCK" --all
	fits
	lacks ' - '
	row 'time relative to no VM \* 3\.[0-9]+( ±[0-9]+%)? \[ns_over_no_vm\]'
	[ "$(grep -c '^    .* \[[a-z0-9_]*\]$' <<<"$output")" = \
		"$(unstall bench --records "$STOCK" --json - | jq '[.runs[].cases[].phases[].metrics[]] | length')" ]
}

@test "several scenarios and hosts each get a sentence, within 100 columns" {
	run -0 unstall bench --records "$STOCK" --records "$PATCHED"
	fits
	[ "$(grep -c '^[a-z]* (Linux ' <<<"$output")" = 32 ]
}

@test "compare fits in 100 columns, and wraps a label that would not" {
	unstall bench --records "$STOCK" --json stock.json
	unstall bench --records "$PATCHED" --json patched.json
	run -0 unstall compare stock.json patched.json
	fits
	row 'after the release: faults per page 1 0 to zero'
	has 'Every case of snapshot: anonymous memory, 4 MiB'
	echo "$(printf 'word %.0s' {1..40})end | scenario=fleet metric=wrong_bytes" >rows
	run -0 unstall compare --rows rows stock.json patched.json
	fits
	[ "$(grep -o word <<<"$output" | wc -l)" = 40 ]
}
