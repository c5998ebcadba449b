# SPDX-License-Identifier: GPL-2.0-only
#
# Turn the records of several runs on one host into one run, in which each case
# appears once and has a repeat for each. Latency curves are worked out again
# from the sum of the histograms. A run that failed or was cut short fails it.

BEGIN {
	nr_points = split("10 25 50 75 90 95 98 99 99.5 99.9 99.95 99.99 100", points)
}

function add(owner, line) {
	body[owner] = body[owner] line "\n"
}

function add_once(owner, line) {
	if (!((owner, line) in added))
		add(owner, line)
	added[owner, line]
}

function fail(reason) {
	gsub(/ /, "%20", reason)
	add_once("", "check name=complete result=fail reason=" reason)
	failed = 1
}

function close_run() {
	if (open)
		fail("a run was cut short")
	open = 0
	current = ""
}

FNR == 1 { close_run() }

$1 == "host" {
	close_run()
	if (host != "" && host != $0)
		fail("the runs are from different hosts")
	host = $0
	open = 1
}

$1 == "case" {
	current = $0
	if (!(current in body))
		cases[++nr_cases] = current
	body[current] = body[current] ""
}

$1 == "source" || $1 == "check" && / result=(pass|skip)/ { add_once(current, $0) }

$1 == "check" && / result=fail/ {
	add(current, $0)
	failed = 1
}

$1 == "sample" {
	$3 = "repeat=" repeats[current, $2]++
	add(current, $0)
}

$1 == "histogram" {
	if (!((current, $2) in total))
		phases[current] = phases[current] " " $2
	total[current, $2] += 0
	for (i = 3; i <= NF; i++) {
		split($i, pair, "=")
		if (!((current, $2, pair[1]) in counts))
			bounds[current, $2] = bounds[current, $2] " " pair[1]
		counts[current, $2, pair[1]] += pair[2]
		total[current, $2] += pair[2]
	}
}

$1 == "end" {
	open = 0
	current = ""
	if ($2 != "status=ok")
		failed = 1
}

function print_latency(owner, phase,    ns, nr, i, j, swap, seen, line) {
	nr = split(bounds[owner, phase], ns)
	for (i = 2; i <= nr; i++)
		for (j = i; j > 1 && ns[j - 1] + 0 > ns[j] + 0; j--) {
			swap = ns[j]
			ns[j] = ns[j - 1]
			ns[j - 1] = swap
		}
	line = "latency " phase
	j = 0
	for (i = 1; nr && i <= nr_points; i++) {
		while (seen * 10000 < int(points[i] * 100 + 0.5) * total[owner, phase])
			seen += counts[owner, phase, ns[++j]]
		line = line " " points[i] "=" ns[j]
	}
	print line
}

END {
	close_run()
	if (host == "")
		exit 1
	printf "%s\n%s", host, body[""]
	for (n = 1; n <= nr_cases; n++) {
		printf "%s\n%s", cases[n], body[cases[n]]
		nr_phases = split(phases[cases[n]], names)
		for (p = 1; p <= nr_phases; p++)
			print_latency(cases[n], names[p])
	}
	print "end status=" (failed ? "failed" : "ok")
}
