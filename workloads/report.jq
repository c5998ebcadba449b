# SPDX-License-Identifier: GPL-2.0-only
#
# The table's rows and the conditions. The input is [stock, patched].

def MIN_RUNS: 5;
def PUBLISHED_FAULT_RATIO: 380;
def PUBLISHED_LATENCY_RATIO: 3.8;
def MAX_FAULTS: 1000;
def MAX_FAULTS_SIZE: 268435456;

# For each workload: label, phase, metric, and which way is slower, if any.
def shown: {
	snapshot: [
		["faults", "snapshot", "faults"],
		["pages written", "snapshot", "pages_written"],
		["faults beyond those", "snapshot", "excess_faults"],
		["faults/s", "snapshot", "faults_per_s"],
		["flushes/s", "snapshot", "tlb_flushes_per_s"],
		["probe p50", "snapshot", "p50_ns"],
		["probe p99", "snapshot", "p99_ns", "higher"],
		["probe p99.9", "snapshot", "p999_ns"],
		["time", "snapshot", "elapsed_ns", "higher"]],
	memcached: [
		["operations/s", "gets", "ops_per_s", "lower"],
		["mean", "gets", "mean_ns"],
		["p99, at most", "gets", "p99_ns"],
		["p99.9, at most", "gets", "p999_ns"],
		["pages swapped in", "whole", "swap_in_pages"],
		["pages swapped out", "whole", "swap_out_pages"],
		["reclaim's CPU time", "whole", "reclaim_cpu_ns"],
		["time", "whole", "elapsed_ns", "higher"]],
	migration: [
		["faults", "whole", "faults"],
		["downtime", "whole", "downtime_ns"],
		["time", "whole", "elapsed_ns", "higher"]],
	access_tracking: [
		["aging", "whole", "aging_ns", "higher"],
		["time", "whole", "elapsed_ns", "higher"]],
	mmu_stress: [
		["pages swapped out", "whole", "swap_out_pages"],
		["reclaim's CPU time", "whole", "reclaim_cpu_ns"],
		["time", "whole", "elapsed_ns", "higher"]]
};

def cases: .runs[].cases[] | select(shown[.scenario] and .parameters.vcpus and
	(.scenario != "snapshot" or .parameters.method));

# Each case of either file once, in order.
def identities: reduce (.[] | cases | {scenario, parameters}) as $case
	([]; if any(. == $case) then . else . + [$case] end);

def title: [.scenario, (.parameters | .method, .backing) // empty] | join(" ");

def rows: identities[] | . as $case | shown[.scenario][] |
	"\($case | title): \(.[0]) | scenario=\($case.scenario) phase=\(.[1]) metric=\(.[2]) " +
	($case.parameters | to_entries | map("\(.key)=\(.value)") | join(" "));

# The repeats of each side, sorted.
def samples($case; $phase; $metric): map([cases |
	select({scenario, parameters} == $case) | .phases[$phase].metrics[$metric][]?] | sort);

def median: (.[(length - 1) / 2 | floor] + .[length / 2 | floor]) / 2;
def tenths: . * 10 | floor / 10;
def times: if .[1] > 0 then "\(.[0] / .[1] | tenths) times" else "infinitely" end;

def verdict($met; $text): "\(if $met then "met    " else "MISSED " end) \($text)";
def unknown($text): "unknown \($text)";
def note($text): "        \($text)";

# f gets the two sides' samples.
def given($case; $metric; f): samples($case; "snapshot"; $metric) |
	if all(length > 0) then f else unknown("\($case | title): \($metric) was not measured") end;

def snapshot_verdicts($case): ($case | title) as $title | $case.parameters as $p |
	if $p.method != "read64" or $p.backing == "memfd" then
		given($case; "excess_faults"; map(median) |
			note("\($title): faults beyond one per page written: \(.[0]) and \(.[1])"))
	else
		given($case; "excess_faults"; map(median) | [.[0], ([.[1], 1] | max)] as $pair |
			verdict($pair[0] >= PUBLISHED_FAULT_RATIO * $pair[1];
			"\($title): faults beyond one per page written: \(.[0]) and \(.[1]), " +
			(if .[1] < 1 then "over " else "" end) +
			"\($pair | times) fewer; wanted \(PUBLISHED_FAULT_RATIO)")),
		(select($p.size | tonumber == MAX_FAULTS_SIZE) | given($case; "faults";
			verdict(.[1][-1] <= MAX_FAULTS;
			"\($title): \(.[1][-1]) faults in the worst run; wanted \(MAX_FAULTS) at most"))),
		(({p99: "p99_ns"}, {"p99.9": "p999_ns"} | to_entries[]) as $tail |
			given($case; $tail.value; map(median) |
			note("\($title): probe \($tail.key) \(times) lower; " +
			"published for p99: \(PUBLISHED_LATENCY_RATIO)")))
	end;

# Slower beyond the spread: the patched kernel's best run loses to stock's worst.
def speed_verdicts: . as $files | [identities[] as $case | shown[$case.scenario][] |
	select(.[3]) as [$name, $phase, $metric, $slower] |
	$files | samples($case; $phase; $metric) | {
		what: "\($case | title): \($name)",
		runs: map(length) | min,
		slower: (if $slower == "higher" then .[1][0] > .[0][-1] else .[1][-1] < .[0][0] end)
	}] |
	(.[] | select(.runs >= MIN_RUNS and .slower) |
		verdict(false; "\(.what) is worse than stock beyond the spread")),
	if any(.runs < MIN_RUNS) then
		unknown("whether any is slower: that takes \(MIN_RUNS) runs, " +
			"and one has \(map(.runs) | min)")
	elif any(.slower) then empty
	else verdict(true; "no workload is slower than stock beyond the spread") end;

def check_verdicts: [.[].runs[]] | [.[] | (., .cases[]).checks[]?] as $checks |
	($checks | map(select(.result == "skip")) | unique[] |
		unknown("skipped \(.name): \(.reason)")),
	verdict(all(.status == "ok") and ($checks | all(.result != "fail"));
		"no verification failed, and every run ended");

def verdicts:
	((identities[] | select(.scenario == "snapshot")) as $case | snapshot_verdicts($case)),
	speed_verdicts, check_verdicts;
