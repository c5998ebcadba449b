// SPDX-License-Identifier: GPL-2.0-only
/* memcached and memcaslap, in a guest whose cgroup holds half of its RAM. */
#include <inttypes.h>

#include "runner/host/cgroup.h"
#include "runner/host/knob.h"
#include "workloads/driver/memcaslap.h"
#include "workloads/driver/reclaim.h"
#include "workloads/driver/vm_counts.h"
#include "workloads/driver/workload.h"

#define PORT "11211"
/* With the values of memcaslap.cfg, the items fill 3/8 of RAM. */
#define RAM_PER_ITEM (128 * KIB)

static const struct opt options[] = { GUEST_OPTIONS, {} };

/*
 * Nothing is ever evicted, and the LRU thread wakes so often that an emulated
 * guest gets little else done.
 */
static int start_server(struct qemu *qemu)
{
	int err;

	err = guest_command(qemu,
			    "start /bin/memcached -u root -l 127.0.0.1 -p " PORT
			    " -o no_lru_maintainer -t %" PRIu64 " -m %" PRIu64,
			    guest.vcpus, to_mib(guest.size));
	if (err)
		return err;
	return guest_command(qemu, "await-port " PORT);
}

/* memcaslap keeps latencies only with --stat_freq. At 1d it prints them once. */
static int run_client(struct qemu *qemu, struct memcaslap_report *report)
{
	/* A connection has a multiple of 1024 items. */
	uint64_t share = guest.size / guest.vcpus / RAM_PER_ITEM / 1024;
	uint64_t each = share % 2 ? 1 : 2, window = share / each;
	uint64_t connections = each * guest.vcpus;
	int err;

	err = guest_command(qemu,
			    "run /bin/memcaslap -s 127.0.0.1:" PORT
			    " -F /memcaslap.cfg --verify=1 --stat_freq=1d "
			    "-T %" PRIu64 " -c %" PRIu64 " -w %" PRIu64
			    "k -x %" PRIu64,
			    guest.vcpus, connections, window,
			    connections * window * 1024);
	if (err)
		return err;
	return memcaslap_parse(qemu->said, report);
}

static int measure(struct qemu *qemu)
{
	double swap_ins = vmstat("pswpin"), swap_outs = vmstat("pswpout");
	double evicted = cgroup_stat("pgsteal");
	struct eviction_counts eviction = {};
	struct memcaslap_report report;
	struct vm_counts counts;
	uint64_t start, elapsed_ns;
	double reclaim_ns;
	int err;

	err = vm_counts_begin(&counts, qemu->child.pid);
	if (err)
		return err;
	err = reclaim_meter_start();
	if (err)
		return err;
	start = now_ns();
	err = run_client(qemu, &report);
	elapsed_ns = now_ns() - start;
	vm_counts_end(&counts);
	evicted = cgroup_stat("pgsteal") - evicted;
	eviction_counts_add(&eviction, &counts, evicted);
	swap_ins = vmstat("pswpin") - swap_ins;
	swap_outs = vmstat("pswpout") - swap_outs;
	reclaim_ns = reclaim_meter_stop();
	if (err)
		return err;

	record_begin_sample("gets", 0);
	record_number("ops_per_s", report.ops_per_s);
	record_number("mean_ns", report.mean_ns);
	record_percentiles(&report.latency, 1);
	record_number("gets", report.gets);
	record_end();
	record_latency("gets", &report.latency, 1);

	record_begin_sample("whole", 0);
	record_u64("elapsed_ns", elapsed_ns);
	record_number("swap_in_pages", swap_ins);
	record_number("swap_out_pages", swap_outs);
	record_number("reclaim_cpu_ns", reclaim_ns);
	eviction_counts_record(&eviction);
	vm_counts_record(&counts);
	record_end();

	record_check("values", !report.wrong && !report.misses,
		     "%.0f gets failed to verify and %.0f missed", report.wrong,
		     report.misses);
	record_check("swapped", swap_ins > 0, "nothing was swapped in");
	workload_verdict("guest", workload_stop_guest(qemu), "the guest");
	return 0;
}

static int run(void)
{
	struct qemu *qemu = NULL;
	int err;

	err = workload_prepare_to_swap(guest.size);
	if (err)
		return err;
	workload_begin_case("memcached");
	record_u64("limit", guest.size / 2);
	record_end();
	record_source("reclaim_cpu_ns", "tracepoint");

	guest.in_cgroup = true;
	err = qemu_start(&qemu, &guest);
	if (!err)
		err = start_server(qemu);
	if (!err)
		err = cgroup_set("memory.max", guest.size / 2);
	if (!err)
		err = measure(qemu);
	qemu_destroy(qemu);
	cgroup_destroy();
	return err;
}

HOST_WIDE_SCENARIO(memcached, "memcached in a guest that the host swaps",
		   options, run, HOST_NUMA);
