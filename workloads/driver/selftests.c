// SPDX-License-Identifier: GPL-2.0-only
/* Two of Linux's own KVM selftests, timed. */
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "runner/host/cgroup.h"
#include "runner/host/knob.h"
#include "runner/host/numa.h"
#include "runner/vmm/arch.h"
#include "workloads/driver/vm_counts.h"
#include "workloads/driver/workload.h"

#define KSFT_SKIP 4
#define REST_MS 1000
#define RECLAIM_SHARE 64

static const struct opt options[] = { GUEST_OPTIONS, {} };

struct selftest {
	char line[256];
	/* If not 0, it runs in a cgroup, from which this much is taken in turns. */
	uint64_t reclaim_bytes;

	int status;
	uint64_t elapsed_ns, reclaim_cpu_ns;
	struct eviction_counts eviction;
	char tail[4096]; /* of its output */
};

static uint64_t thread_cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

/* The test flushes for reasons of its own, so count only during reclaim. */
static int reclaim(struct selftest *test, pid_t pid)
{
	double evicted = cgroup_stat("pgsteal");
	struct vm_counts counts;
	bool has_vm = vm_counts_try_begin(&counts, pid);
	uint64_t start = thread_cpu_ns();
	int err = cgroup_reclaim(test->reclaim_bytes);

	test->reclaim_cpu_ns += thread_cpu_ns() - start;
	if (err || !has_vm)
		return err;

	vm_counts_end(&counts);
	evicted = cgroup_stat("pgsteal") - evicted;
	/* The VM may have gone meanwhile. */
	if (!isnan(counts.exits))
		eviction_counts_add(&test->eviction, &counts, evicted);
	return 0;
}

static int await_selftest(struct selftest *test, struct child *child)
{
	uint64_t start = now_ns();

	while ((test->status = child_wait(child, REST_MS)) == -EAGAIN) {
		int err = 0;

		if (now_ns() - start > PATIENCE_MS * NSEC_PER_MSEC)
			err = fail(ETIMEDOUT, "%s does not end", test->line);
		else if (test->reclaim_bytes)
			err = reclaim(test, child->pid);
		if (err) {
			child_kill(child);
			return err;
		}
	}
	test->elapsed_ns = now_ns() - start;
	return 0;
}

static int run_selftest(struct selftest *test)
{
	int err, fd = memfd_create("output", MFD_CLOEXEC);
	struct child_setup setup = { .output = fd,
				     .errors = fd,
				     .in_cgroup = test->reclaim_bytes };
	off_t room = sizeof(test->tail) - 1, size;
	struct child child;

	if (fd < 0)
		return fail_errno(errno, "cannot make a temporary file");
	err = child_start(&child, test->line, &setup);
	if (!err)
		err = await_selftest(test, &child);
	size = lseek(fd, 0, SEEK_END);
	if (pread(fd, test->tail, room, size > room ? size - room : 0) < 0)
		err = fail_errno(errno, "cannot read the test's output");
	close(fd);
	if (err || test->status)
		fprintf(stderr, "%s\n", test->tail);
	return err;
}

/* Whether there are times to record. */
static bool judge(const struct selftest *test)
{
	if (test->status == KSFT_SKIP) {
		record_skip("passed", "the test skipped itself on this host");
		return false;
	}
	return record_check("passed", !test->status, "it exited with %d",
			    test->status);
}

/* The sum of the seconds that follow each @label. */
static void record_time(const struct selftest *test, const char *metric,
			const char *label)
{
	double seconds = NAN;

	for (const char *at = test->tail; (at = strstr(at, label));) {
		at += strlen(label);
		seconds =
			fmax(seconds, 0) + strtod(at + strspn(at, " :="), NULL);
	}
	record_number(metric, round(seconds * NSEC_PER_SEC));
}

/* The test counts in GiB. Reclaim from outside is what a fleet's agent does. */
static int run_mmu_stress(void)
{
	uint64_t gib = ALIGN_UP(guest.size, GIB) / GIB;
	struct selftest test = { .reclaim_bytes = gib * GIB / RECLAIM_SHARE };
	double swap_ins = vmstat("pswpin"), swap_outs = vmstat("pswpout");
	int err;

	if (!workload_is_x86("mmu_stress"))
		return 0;
	err = workload_prepare_to_swap(gib * GIB);
	if (err)
		return err;
	guest.size = gib * GIB;
	workload_begin_case("mmu_stress");
	record_end();

	snprintf(test.line, sizeof(test.line),
		 "./mmu_stress_test -c %" PRIu64 " -m %" PRIu64 " -s %" PRIu64,
		 guest.vcpus, gib, gib);
	err = run_selftest(&test);
	cgroup_destroy();
	if (err || !judge(&test))
		return err;

	swap_outs = vmstat("pswpout") - swap_outs;
	record_begin_sample("whole", 0);
	record_u64("elapsed_ns", test.elapsed_ns);
	record_time(&test, "run1_ns", "run1 =");
	record_time(&test, "run2_ns", "run2 =");
	record_time(&test, "ro_ns", "ro =");
	record_time(&test, "rw_ns", "rw =");
	record_u64("reclaim_cpu_ns", test.reclaim_cpu_ns);
	record_number("swap_in_pages", vmstat("pswpin") - swap_ins);
	record_number("swap_out_pages", swap_outs);
	eviction_counts_record(&test.eviction);
	record_end();
	record_check("swapped", swap_outs > 0, "nothing was swapped out");
	return 0;
}

static int run_access_tracking(void)
{
	struct selftest test = {};
	int err;

	if (!workload_is_x86("access_tracking"))
		return 0;
	/* Left to create its cgroup, a test that is killed would leave it behind. */
	err = workload_check_host();
	if (err)
		return err;
	err = numa_stop_balancing();
	if (err)
		return err;
	err = cgroup_create_named("access_tracking_perf_test");
	if (err)
		return err;
	workload_begin_case("access_tracking");
	record_end();

	/* The test skips its check when nested. An emulator passes it, so insist. */
	snprintf(test.line, sizeof(test.line),
		 "./access_tracking_perf_test -v %" PRIu64 " -b %" PRIu64 "M%s",
		 guest.vcpus, (uint64_t)(guest.size / 2 / guest.vcpus / MIB),
		 arch_is_emulated() ? " -w 0" : "");
	err = run_selftest(&test);
	if (err || !judge(&test))
		return err;
	if (!strstr(test.tail, "(lru_gen)")) {
		record_skip("mglru",
			    "MGLRU is off, so the test did not use it");
		return 0;
	}

	record_begin_sample("whole", 0);
	record_u64("elapsed_ns", test.elapsed_ns);
	record_time(&test, "aging_ns", "Mark memory idle (lru_gen)");
	record_time(&test, "write_idle_ns", "Writing to idle memory");
	record_time(&test, "read_idle_ns", "Reading from idle memory");
	record_end();
	return 0;
}

HOST_WIDE_SCENARIO(mmu_stress, "Linux's mmu_stress_test under reclaim", options,
		   run_mmu_stress, HOST_NUMA);
HOST_WIDE_SCENARIO(access_tracking,
		   "Linux's access_tracking_perf_test with MGLRU", options,
		   run_access_tracking, HOST_NUMA);
