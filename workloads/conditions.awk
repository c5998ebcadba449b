# SPDX-License-Identifier: GPL-2.0-only
#
# Judge the output of "unstall compare --tsv STOCK PATCHED", in which each label is
# "CONDITION;TITLE;FIGURE". Print a verdict or a note on each line.

BEGIN {
	FS = "\t"
	MIN_RUNS = 5
	MAX_FAULTS = 1000
	PUBLISHED_FAULT_RATIO = 380
	PUBLISHED_LATENCY_RATIO = 3.8
	BEYOND = "faults beyond one per page written"
}

function say(word, text) {
	printf "%-7s %s\n", word, text
}

function verdict(met, text) {
	say(met ? "met" : "MISSED", text)
}

# Rounded down, so that a miss never reads as the figure that was wanted.
function times(a, b) {
	if (b == 0)
		return "infinitely"
	return sprintf("%.15g times", int(a / b * 10) / 10)
}

# A median of 0 counts as 1: it shows no more than that.
function judge_fault_ratio(    divisor, gain) {
	divisor = patched
	if (patched < 1) {
		divisor = 1
		gain = "over "
	}
	gain = gain times(stock, divisor)
	verdict(stock >= PUBLISHED_FAULT_RATIO * divisor,
		title ": " BEYOND ": " stock " and " patched ", " gain " fewer; wanted " \
		PUBLISHED_FAULT_RATIO)
}

# Slower beyond the spread: the patched kernel's best run loses to stock's worst.
function judge_speed(slower) {
	if (fewest_runs == "" || runs < fewest_runs)
		fewest_runs = runs
	if (slower && runs >= MIN_RUNS)
		slower_figures[++nr_slower] = title ": " figure
}

{
	split($1, label, ";")
	condition = label[1]; title = label[2]; figure = label[3]
	stock = $3; stock_min = $4; stock_max = $5
	patched = $8; patched_min = $9; patched_max = $10
	runs = $6 + 0 < $11 + 0 ? $6 + 0 : $11 + 0

	if (condition == "not-higher")
		judge_speed(patched_min > stock_max)
	else if (condition == "not-lower")
		judge_speed(patched_max < stock_min)
	else if (runs == 0)
		say("unknown", title ": " figure " was not measured")
	else if (condition == "fault-ratio")
		judge_fault_ratio()
	else if (condition == "fault-limit")
		verdict(patched_max <= MAX_FAULTS,
			title ": " patched_max " faults in the worst run; wanted " MAX_FAULTS " at most")
	else if (condition == "fault-note")
		say("", title ": " BEYOND ": " stock " and " patched)
	else if (condition == "latency-note")
		say("", title ": probe " (figure ~ /^p999/ ? "p99.9" : "p99") " " \
			times(stock, patched) " lower; published for p99: " PUBLISHED_LATENCY_RATIO)
}

END {
	for (i = 1; i <= nr_slower; i++)
		verdict(0, slower_figures[i] " is worse than stock beyond the spread")
	if (fewest_runs < MIN_RUNS)
		say("unknown", "whether any is slower: that takes " MIN_RUNS " runs, and one has " \
			fewest_runs)
	else if (nr_slower == 0)
		verdict(1, "no workload is slower than stock beyond the spread")
}
