// SPDX-License-Identifier: GPL-2.0-only
/*
 * A device that mirrors the process, as a GPU does, must be spared the trades
 * that suit only KVM. Each case counts without a mirror, and then with one.
 */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "runner/harness/record.h"
#include "runner/host/numa.h"
#include "runner/host/uffd.h"
#include "runner/measure/perf.h"
#include "runner/selftests/regress/regress.h"

#define MIRROR "/dev/hmm_dmirror0"

#define NR_SCAN_CALLS 64
#define NR_RELEASES 64
#define TIMEOUT_NS (120 * NSEC_PER_SEC)

static int run_both_ways(struct rig *rig, const char *name,
			 int (*measure)(struct rig *rig, bool mirrored))
{
	int err, mirror;

	if (access(MIRROR, R_OK | W_OK)) {
		record_skip(name, "needs root and CONFIG_TEST_HMM");
		return 0;
	}
	err = measure(rig, false);
	if (err)
		return err;

	mirror = open(MIRROR, O_RDWR | O_CLOEXEC);
	if (mirror < 0)
		return fail_errno(errno, "cannot open " MIRROR);
	err = measure(rig, true);
	close(mirror);
	return err;
}

/* A scan passes over the zero page, so every page table holds both kinds. */
static void touch_ram(const struct memory *ram)
{
	for (uint64_t page = 0; page < ram->nr_pages; page++) {
		volatile char *byte = ram->hva + page * host_page_size();

		if (page % 2)
			*byte = 1;
		else
			(void)*byte;
	}
}

/* The scanner runs on this thread's way out of the kernel, at any moment. */
static int await_scanner(struct rig *rig, int scanner)
{
	uint64_t deadline = now_ns() + TIMEOUT_NS;

	for (;;) {
		uint64_t nr_calls;
		int err = perf_read_count(scanner, &nr_calls);

		if (err)
			return err;
		if (nr_calls >= NR_SCAN_CALLS)
			return 0;
		if (now_ns() > deadline)
			return fail(ETIMEDOUT, "NUMA balancing does not scan");
		touch_ram(&rig->ram);
	}
}

static int count_callbacks(struct rig *rig, bool mirrored, int scanner,
			   int notifier)
{
	uint64_t nr_callbacks, nr_calls;
	int err = await_scanner(rig, scanner);

	if (err)
		return err;

	/*
	 * The scanner may run after any system call. Read its count last, so
	 * that no callback is counted without the call that made it.
	 */
	err = perf_read_count(notifier, &nr_callbacks);
	if (err)
		return err;
	err = perf_read_count(scanner, &nr_calls);
	if (err)
		return err;

	record_begin_sample(mirrored ? "mirrored" : "alone", 0);
	record_number("callbacks_per_call",
		      (double)nr_callbacks / (double)nr_calls);
	record_end();
	return 0;
}

static int measure_scan(struct rig *rig, bool mirrored)
{
	const char *callback = "__mmu_notifier_invalidate_range_start";
	int err, scanner, notifier;

	if (mirrored)
		callback = "dmirror_interval_invalidate";

	touch_ram(&rig->ram);
	scanner = perf_count_calls("change_prot_numa");
	if (scanner < 0)
		return scanner;
	notifier = perf_count_calls(callback);
	if (notifier < 0) {
		close(scanner);
		return notifier;
	}
	err = count_callbacks(rig, mirrored, scanner, notifier);
	close(notifier);
	close(scanner);
	return err;
}

int regress_mirror_scan(struct rig *rig, const char *name)
{
	if (!(numa_balancing_mode() & NUMA_BALANCING_NORMAL)) {
		record_skip(name, "needs NUMA balancing to be on");
		return 0;
	}
	return run_both_ways(rig, name, measure_scan);
}

static int count_flushes(struct rig *rig, bool mirrored, int uffd)
{
	uint64_t size = host_page_size(), nr_flushes;
	int err = 0, probe = perf_count_calls("flush_tlb_mm_range");

	if (probe < 0)
		return probe;
	for (int i = 0; !err && i < NR_RELEASES; i++)
		err = uffd_unprotect(uffd, rig->ram.hva + i * size, size);
	if (!err)
		err = perf_read_count(probe, &nr_flushes);
	close(probe);
	if (err)
		return err;

	record_begin_sample(mirrored ? "mirrored" : "alone", 0);
	record_number("flushes_per_release", (double)nr_flushes / NR_RELEASES);
	record_end();
	return 0;
}

static int measure_releases(struct rig *rig, bool mirrored)
{
	int err, uffd;

	rig_host_write(rig);
	uffd = uffd_open_for(&rig->ram, 0);
	if (uffd < 0)
		return uffd;
	err = uffd_protect(uffd, rig->ram.hva, rig->ram.size);
	if (!err)
		err = count_flushes(rig, mirrored, uffd);
	close(uffd);
	return err;
}

int regress_mirror_flush(struct rig *rig, const char *name)
{
	return run_both_ways(rig, name, measure_releases);
}
