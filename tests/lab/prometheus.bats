#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# unstall metrics against Debian's promtool and node_exporter. It boots nothing,
# so once is enough.
# bats file_tags=no:arm64,no:riscv64,no:ppc64le
# shellcheck disable=SC2013,SC2016,SC2034,SC2153

load ../quick/cli
load ../quick/mock-host

setup() {
	unpacked=$("$TOP/tests/unpack" prometheus prometheus-node-exporter)
	PATH=$unpacked/usr/bin:$PATH
	mock_host
	mock_qemu 11 "$ODD_NAME"
	mock_qemu 12 twin
	mock_qemu 13 twin
	mock_counters 12 stage2_faults=123456789012
	mkdir textfiles
	unstall metrics --interval 10ms --output textfiles/unstall.prom
}

teardown() {
	if [[ -n ${exporter-} ]]; then
		kill "$exporter"
	fi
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
	prometheus-node-exporter --web.listen-address=127.0.0.1:0 \
		--collector.disable-defaults --collector.textfile \
		--collector.textfile.directory=textfiles 2>log 3>&- &
	exporter=$!
	await grep -q 'Listening on' log
	address=$(grep -Eom1 '127\.0\.0\.1:[1-9][0-9]*' log)

	run -0 curl --silent --fail --noproxy '*' "http://$address/metrics"
	row 'node_textfile_scrape_error 0'
	[ "$(grep -c ^unstall_ <<<"$output")" = "$(grep -c ^unstall_ textfiles/unstall.prom)" ]
	has 'unstall_vm_faults_total{id="12-9",vm="twin"} 1.23456789012e+11'
	has 'vm="a\"b\\c\\x0a\\x1b[2J\\xff"'
}
