#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The metrics, alerts and dashboard against Debian's Prometheus. It boots nothing,
# so once is enough.
# bats file_tags=no:arm64,no:riscv64,no:ppc64le
# shellcheck disable=SC2013,SC2016,SC2034,SC2153

load ../quick/cli
load ../quick/mock-host
load ../quick/mock-probes

setup_file() {
	build_mock_probes
}

setup() {
	unpacked=$("$TOP/tests/unpack" prometheus prometheus-node-exporter)
	PATH=$unpacked/usr/bin:$PATH
	mock_timed_host
	mock_qemu 11 "$ODD_NAME"
	mock_qemu 12 twin
	mock_qemu 13 twin
	mock_counters 12 stage2_faults=123456789012
	mkdir textfiles
	unstall record --interval 0.5 --output textfiles/unstall.prom 3>&- &
	servers=($!)
	await test -e textfiles/unstall.prom
}

teardown() {
	kill "${servers[@]}"
	wait "${servers[@]}" || true
}

# serve COMMAND...: start it on a free port of the loopback, and set $address.
serve() {
	local log=log-${#servers[@]}

	"$@" --web.listen-address=127.0.0.1:0 2>"$log" 3>&- &
	servers+=($!)
	await grep -q 'msg="Listening on"' "$log"
	address=$(grep -Eom1 '127\.0\.0\.1:[1-9][0-9]*' "$log")
}

serve_files() {
	serve prometheus-node-exporter --collector.disable-defaults --collector.textfile \
		--collector.textfile.directory=textfiles
}

@test "promtool accepts the metrics without a remark" {
	run -0 promtool check metrics <textfiles/unstall.prom
	[ -z "$output" ]
}

@test "the alert rules use metrics that exist, and fire when they should" {
	for name in $(grep -Eo 'unstall_[a-z_]+' "$TOP/dist/unstall.rules.yml"); do
		grep -q "^# TYPE $name " textfiles/unstall.prom
	done
	promtool check rules "$TOP/dist/unstall.rules.yml"
	promtool test rules "$FIXTURES/alerts.yml"
}

@test "node_exporter serves every sample" {
	serve_files
	run -0 curl --silent --fail --noproxy '*' "http://$address/metrics"
	row 'node_textfile_scrape_error 0'
	[ "$(grep -c ^unstall_ <<<"$output")" = "$(grep -c ^unstall_ textfiles/unstall.prom)" ]
	has 'unstall_vm_faults_total{id="12-9",vm="twin"} 1.23456789012e+11'
	has 'vm="a\"b\\c\\x0a\\x1b[2J\\xff"'
}

# ask QUERY: as Grafana would, with every host and VM chosen.
ask() {
	local query=${1//\$__rate_interval/1m}

	query=${query//\$instance/.*}
	curl --silent --fail --noproxy '*' --data-urlencode "query=${query//\$vm/.*}" \
		"http://$address/api/v1/query"
}

has_answer() {
	ask "$1" | jq -e '.data.result != []' >/dev/null
}

@test "every query of the dashboard has an answer from a real Prometheus" {
	local dashboard=$TOP/dist/unstall.dashboard.json queries

	serve_files
	echo "scrape_configs: [{job_name: node, scrape_interval: 1s,
		static_configs: [{targets: ['$address']}]}]" | tr -d '\t' >prometheus.yml
	serve prometheus --config.file=prometheus.yml --storage.tsdb.path=data
	await has_answer unstall_up

	# Only some samples are written, so keep up the loss until one has it.
	stalled() {
		note 12 112 other reclaim 1000000000
		mock_counters 12 inval_reclaim=$((++n))
		has_answer 'rate(unstall_vm_stall_seconds_total{id="12-9"}[1m]) > 0.1' &&
			has_answer 'unstall_vm_invalidations_per_second > 0'
	}
	answers() {
		stalled && has_answer "$1"
	}
	n=0
	mock_vcpu 12 112
	mapfile -t queries < <(jq -r '.panels[].targets[].expr' "$dashboard")
	((${#queries[@]} > 5))
	for query in "${queries[@]}"; do
		await answers "$query"
	done
	run -0 ask "$(jq -r '.panels[] | select(.title == "Time lost, by cause").targets[0].expr' "$dashboard")"
	holds '[.data.result[].metric.cause] == ["reclaim"]'

	# Grafana itself takes the label from the series that these select.
	jq -r '.templating.list[].query | capture("label_values.(?<series>.*), ").series' "$dashboard" >series
	[ "$(wc -l <series)" = 2 ]
	while read -r query; do
		has_answer "$query"
	done <series
}
