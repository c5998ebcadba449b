#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# How the workloads are ordered, merged and judged, with scripts in the place of
# the lab and the driver. Every figure here is made up.
# shellcheck disable=SC2016,SC2153

load cli

# stub PATH: put the script on standard input there.
stub() {
	{ echo '#!/bin/bash' && cat; } >"$1"
	chmod +x "$1"
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	mkdir lab workloads build bin stock patched
	cp -r "$TOP/lab/arch" lab
	cp -r "$TOP/scripts" .
	cp "$TOP"/workloads/{run,report,figures,conditions.awk,void.awk} workloads
	ln -s "$BUILT/unstall" build
	touch {stock,patched}/Image
	echo 'all:' >Makefile
	export BUILD=build PATH=$PWD/bin:$PATH
	stub bin/sudo <<<'exec "$@"'
	stub lab/setup </dev/null
	stub lab/kernel <<<'echo "$PWD/$2"'
	stub workloads/pack <<<'mkdir -p "$3" && cp driver "$3"'
	stub driver <<<'cat stock.records'
	stub lab/boot <<-'EOF'
		echo "$*" >>boots
		for ((i = 1; i < $#; i++)); do
			next=$((i + 1))
			case ${!i} in
			--kernel) kernel=${!next} ;;
			--out) out=${!next} ;;
			esac
		done
		mkdir -p "$out"
		if [[ -e last-words ]]; then
			mv last-words "$out/console.log"
			echo missing >"$out/verdict"
			exit 3
		fi
		cp "$kernel.records" "$out/1.out"
		touch "$out/1.err"
		if [[ -e $kernel.oops && $out == */${CRASHES:-*-1} ]]; then
			cp "$kernel.oops" "$out/1.err"
			cp "$kernel.crashed" "$out/1.out"
		fi
		echo "${VERDICT:-ok}" >"$out/verdict"
		[[ -z $VERDICT ]]
	EOF
	records 50000 49600 10 >stock.records
	records 500 100 10 >patched.records
}

# records FAULTS EXCESS SECONDS [RESULT]: one run of one case.
records() {
	cat <<-EOF
		host arch=x86_64 kernel=7.3 cpus=2 page_size=4096 emulated=1
		case scenario=snapshot size=268435456 vcpus=1 backing=anon method=read64
		sample phase=snapshot repeat=0 faults=$1 excess_faults=$2 elapsed_ns=${3}000000000 p99_ns=1000 p999_ns=2000
		histogram phase=snapshot 100=90 1000=9 2000=1
		check name=restored result=${4:-pass} reason=
		end status=ok
	EOF
}

# result NAME SECONDS...: a result file, with a run of each length.
result() {
	local seconds faults=500 excess=100

	if [[ $1 == stock ]]; then
		faults=50000 excess=49600
	fi
	for seconds in "${@:2}"; do
		records $faults $excess "$seconds"
	done | unstall bench --records - --merge --json "$1.json" >/dev/null
}

@test "five rounds alternate which kernel goes first, without the checker" {
	run -0 workloads/run
	[[ $(grep -o 'kernel [^ ]*' boots | sed 's|.*/\(.\).*|\1|' | xargs) == 's p p s s p p s s p' ]]
	[[ $(grep -c kvm.check_stage2=0 boots) == 10 ]]
	row 'snapshot read64 anon: faults 50000 500 100x lower'
	has 'met     snapshot read64 anon: faults beyond one per page written: 49600 and 100, 496 times'
	has 'met     no workload is slower'
	xmllint --noout build/workloads/x86_64/latency.svg
	jq -e '.runs[0].cases | length == 1 and (.[0].phases.snapshot.metrics.faults | length == 5)' \
		build/workloads/x86_64/patched.json
	unstall compare build/workloads/x86_64/{stock,patched}.json
}

@test "workloads can be chosen, and arm64 runs memcached alone" {
	run -3 workloads/run --runs=1 --size=1g --vcpus=2 migration snapshot
	[[ $(tail -n 1 boots) == *'-- /kit/driver migration --size=1024M --vcpus=2 /kit/driver snapshot --size=1024M --vcpus=2' ]]
	run -3 workloads/run --runs=1 --arch=arm64
	[[ $(tail -n 1 boots) == '--arch arm64 '*'-- /kit/driver memcached --size=256M --vcpus=1' ]]
}

@test "the snapshot's cases can be chosen" {
	run -3 workloads/run --runs=1 --backing=anon --method=read64,write64 snapshot memcached
	[[ $(tail -n 1 boots) == *' --backing=anon --method=read64,write64 /kit/driver memcached --size=256M --vcpus=1' ]]
}

@test "bad options are refused before anything boots" {
	for args in --runs=0 --runs=x --size=100M --size=lots --vcpus=3 --arch=riscv64 \
		--bogus spark '--arch=arm64 snapshot' '--arch=arm64 restore' --here= \
		'--here=a.json --arch=arm64' --stock=nowhere --force --backing=dax --method=; do
		# shellcheck disable=SC2086 # some are two words
		run -2 workloads/run $args
		has 'workloads/run: '
	done
	[[ ! -e boots ]]
}

@test "a failed verification fails the run, on either kernel" {
	records 50000 49600 10 fail >stock.records
	run -1 workloads/run
	has 'MISSED  no verification failed'
}

@test "a kernel warning fails the run" {
	VERDICT=warning run -1 workloads/run --runs=1
	has 'the verdict of round 1 is warning'
}

# crash EFLAGS: stock's guest dies, after an interrupt that found those flags.
crash() {
	printf 'unstall: guest: %s\n' ' asm_sysvec_apic_timer_interrupt+0x16/0x20' \
		'RIP: 0010:somewhere+0x3/0x20' 'Code: 00' \
		"RSP: 0000:fffffe0000002fd8 EFLAGS: $1" >stock.oops
	records 1 1 1 fail >stock.crashed
}

@test "a workload is repeated if its guest got an interrupt that it had masked" {
	crash 00010087
	run -0 workloads/run
	has 'repeating snapshot: the emulator gave its guest an interrupt twice'
	[[ $(sed -n 2p boots) == *'/stock-1-again -- /kit/driver snapshot --size=256M --vcpus=1' ]]
	jq -e '.runs[0].cases[0].phases.snapshot.metrics.faults == [range(5) | 50000]' \
		build/workloads/x86_64/stock.json
}

@test "any other crash fails the run, as does one after a failure or a third in a row" {
	crash 00010287
	run -1 workloads/run --runs=1
	lacks repeating
	crash 00010087
	CRASHES='*' run -1 workloads/run --runs=1
	[[ $(grep -c repeating <<<"$output") == 2 ]]
	records 1 1 1 >>stock.crashed
	run -1 workloads/run --runs=1
	lacks repeating
}

@test "a boot is repeated if the emulator ended in the firmware, but not in Linux" {
	echo OPAL >last-words
	run -0 workloads/run
	has 'booting again'
	echo 'Linux version 7.3' >last-words
	run -3 workloads/run
	has 'the stock kernel did not boot'
}

@test "a run that was cut short fails" {
	sed -i '$d' patched.records
	run -1 workloads/run --runs=1
	has 'a run was cut short'
}

@test "the fault conditions are met at their limits, and missed beyond" {
	records 50000 38000 10 >stock.records
	records 1000 100 10 >patched.records
	run -0 workloads/run
	records 1001 100 10 >patched.records
	run -1 workloads/run --runs=1
	has 'MISSED  snapshot read64 anon: 1001 faults in the worst run'
	records 1000 101 10 >patched.records
	run -1 workloads/run --runs=1
	has 'MISSED  snapshot read64 anon: faults beyond one per page written: 38000 and 101'
}

@test "no excess fault at all is not an infinite gain" {
	records 250 0 10 >patched.records
	run -0 workloads/run
	has 'page written: 49600 and 0, over 49600 times fewer'
}

@test "a count that is missing is not taken for 0" {
	sed -i 's/ excess_faults=100//' patched.records
	run -3 workloads/run
	has 'unknown snapshot read64 anon: excess_faults was not measured'
}

@test "slower means that the ranges of five runs do not overlap" {
	result stock 10 11 12 13 14
	result patched 14 15 16 17 18
	run -0 workloads/report stock.json patched.json
	result patched 15 16 17 18 19
	run -1 workloads/report stock.json patched.json
	has 'MISSED  snapshot read64 anon: time is worse than stock beyond the spread'
	result patched 15 16 17 18
	run -3 workloads/report stock.json patched.json
	has 'that takes 5 runs, and one has 4'
}

@test "a lower rate is slower, and a skipped check leaves the verdict open" {
	local ops

	for ops in 20 21 22 23 24; do
		records 1 1 10 | sed "s/scenario=snapshot/scenario=memcached/; s/ backing=.*//
			/^sample/{s/=snapshot/=whole/; p; s/=whole.*/=gets ops_per_s=$ops/}"
	done >fast
	unstall bench --records fast --merge --json fast.json
	sed s/ops_per_s=2/ops_per_s=1/ fast | unstall bench --records - --merge --json slow.json
	run -0 workloads/report slow.json fast.json
	run -1 workloads/report fast.json slow.json
	has 'MISSED  memcached: operations/s is worse than stock beyond the spread'
	sed 's/result=pass reason=/result=skip reason=no%20swap/' fast |
		unstall bench --records - --merge --json skipped.json
	run -3 workloads/report fast.json skipped.json
	has 'unknown skipped restored: no swap'
}

# writer SNAPSHOT_SECONDS [REWRITE_FAULTS WHOLE_SECONDS]: one run of a writing guest.
writer() {
	records 9000 0 "$1" | sed '/^end/d; s/read64/write64/'
	if [[ -n ${2-} ]]; then
		echo "sample phase=rewrite repeat=0 faults=$2 elapsed_ns=$(($3 - $1))000000000"
		echo "sample phase=whole repeat=0 faults=$((9000 + $2)) elapsed_ns=${3}000000000"
	fi
	echo 'end status=ok'
}

# restorer FAULTS SECONDS: one run of the workload, and of the runner's namesake.
restorer() {
	cat <<-EOF
		host arch=x86_64 kernel=7.3 cpus=2 page_size=4096 emulated=1
		case scenario=restore size=268435456 vcpus=1 vmm=qemu
		sample phase=whole repeat=0 faults=$1 running_ns=1000000000 elapsed_ns=${2}000000000
		case scenario=restore source=file size=4194304 vcpus=1 order=forward
		sample phase=first repeat=0 faults=1024
		end status=ok
	EOF
}

@test "a writer's snapshot is also counted and judged until its memory is rewritten" {
	writer 10 31000 15 >stock.records
	writer 5 1000 6 >patched.records
	run -0 workloads/run snapshot
	row 'snapshot write64 anon: faults to rewrite 31000 1000 31.0x lower'
	row 'snapshot write64 anon: faults in all 40000 10000 4.0x lower'
	writer 5 1000 16 >patched.records
	run -1 workloads/run snapshot
	has 'MISSED  snapshot write64 anon: time in all is worse than stock beyond the spread'
}

@test "a rewrite that neither file has is left out, and one that one lacks is unknown" {
	writer 10 >stock.records
	writer 5 >patched.records
	run -0 workloads/run snapshot
	lacks rewrite
	writer 5 1000 6 >patched.records
	run -3 workloads/run snapshot
	has 'faults to rewrite'
	has 'unknown whether any is slower'
}

@test "the restore runs by default, and is judged apart from the runner's scenario" {
	restorer 33000 4 >stock.records
	restorer 3000 2 >patched.records
	run -0 workloads/run
	[[ $(tail -n 1 boots) == *' /kit/driver restore --size=256M --vcpus=1 '* ]]
	row 'restore: faults 33000 3000 11.0x lower'
	[[ $(grep -c 'restore: faults' <<<"$output") == 1 ]]
	restorer 3000 5 >patched.records
	run -1 workloads/run restore
	has 'MISSED  restore: time is worse than stock beyond the spread'
}

@test "the report names a bad file, and declines other benchmarks" {
	result stock 10
	echo '{' >bad.json
	run -1 workloads/report stock.json bad.json
	has 'unstall: bad.json'
	run -3 workloads/report "$FIXTURES"/result-v1.json{,}
	has 'neither file holds a measurement of the workloads'
}

@test "--here saves a result of the running kernel, and boots nothing" {
	run -0 workloads/run --here=mine.json --runs=2 memcached
	jq -e '.runs[0].cases[0].phases.snapshot.metrics.faults == [50000, 50000]' mine.json
	[[ ! -e boots ]]
}

@test "--here keeps an earlier result if nothing could be measured" {
	echo earlier >mine.json
	stub driver <<-'EOF'
		if [[ $* == *--dry-run ]]; then exit 0; fi
		head -n 1 stock.records; echo "end status=failed"; exit 1
	EOF
	run -1 workloads/run --here=mine.json memcached
	has "nothing was measured"
	[[ $(<mine.json) == earlier ]]
}

@test "--here runs nothing if any workload would be refused, unless forced" {
	echo earlier >mine.json
	stub driver <<-'EOF'
		if [[ $1 != snapshot && $* != *--force* ]]; then echo "the VM 'web'" >&2; exit 1; fi
		if [[ $* != *--dry-run ]]; then echo "$*" >>ran; fi
		cat stock.records
	EOF
	run -1 workloads/run --here=mine.json --runs=1 snapshot migration
	has "the VM 'web'"
	has "migration was refused"
	[[ ! -e ran && $(<mine.json) == earlier ]]
	run -0 workloads/run --here=mine.json --runs=1 --force snapshot migration
	grep -q '^migration .* --force$' ran
}

@test "make workloads-here is forced by FORCE=1 alone" {
	run -0 make -n -C "$TOP" workloads-here JSON=a.json FORCE=1
	has --force
	run -0 make -n -C "$TOP" workloads-here JSON=a.json FORCE=0
	lacks --force
}

@test "--here puts back what a killed driver has changed" {
	stub driver <<-'EOF'
		if [[ $1 == --restore ]]; then exec touch restored; fi
		if [[ $* != *--dry-run ]]; then kill -KILL $$; fi
	EOF
	run -1 workloads/run --here=mine.json --runs=1 migration
	[[ -e restored ]]
}

@test "6.12 gets its own guest kernel, and 7.3's selftests" {
	mkdir -p kit/{host,guest} build/x86_64/workload-programs workloads/agent 6.12
	touch kit/{host/qemu,versions} build/x86_64/workload-programs/{driver,agent} \
		workloads/agent/memcaslap.cfg
	echo guest >6.12/Image
	echo 'workload-programs:' >Makefile
	cp "$TOP/workloads/pack" workloads
	stub workloads/kit <<<'echo kit'
	stub lab/kernel <<<'echo "$BASE"'
	stub lab/selftest <<<'echo "${BASE:-7.3}:${LINUX-}" >built && echo built'

	BASE=6.12 LINUX=mine run -0 workloads/pack x86_64 lab out mmu_stress_test
	[[ $(<out/kernel) == guest && $(<out/built) == 7.3: ]]
}
