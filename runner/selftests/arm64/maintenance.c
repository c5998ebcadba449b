// SPDX-License-Identifier: GPL-2.0-only
/* Regress cases that count arm64's maintenance of the data cache and the TLB. */
#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runner/harness/record.h"
#include "runner/host/numa.h"
#include "runner/measure/perf.h"
#include "runner/selftests/regress/regress.h"

#define NR_WRITTEN 8
#define RANGE_FLUSH "__kvm_tlb_flush_vmid_range"
#define SCAN_TIMEOUT_NS (120 * NSEC_PER_SEC)
/* The scan also unmaps the guest's program, and frees its tables. */
#define MAX_SCAN_FLUSHES 16

static int protect_ram(struct rig *rig)
{
	return memory_protect_all(&rig->ram, PROT_READ);
}

static int discard_first_page(struct rig *rig)
{
	return memory_discard(&rig->ram, 0, host_page_size());
}

/* Count the calls of a kernel function that @action causes. */
static int count_calls(struct rig *rig, int (*action)(struct rig *rig),
		       const char *function, uint64_t *nr_calls)
{
	int err, probe = perf_count_calls(function);

	*nr_calls = 0;
	if (probe < 0)
		return probe;
	err = action(rig);
	if (!err)
		err = perf_read_count(probe, nr_calls);
	close(probe);
	return err;
}

static int count_cleans(struct rig *rig, uint64_t *nr_cleans)
{
	return count_calls(rig, protect_ram, "clean_dcache_guest_page",
			   nr_cleans);
}

/*
 * Protecting again cleans the pages that were written since, no more and no
 * fewer, even if dirty logging has taken their write permission first.
 */
int regress_clean_written(struct rig *rig, const char *name)
{
	uint64_t nr_cleans;
	int err = rig_populate(rig);

	if (err)
		return err;
	err = count_cleans(rig, &nr_cleans);
	if (err)
		return err;
	if (!nr_cleans) {
		record_skip(name, "the host kernel cleans no cache here");
		return 0;
	}

	err = memory_protect_all(&rig->ram, PROT_READ | PROT_WRITE);
	if (err)
		return err;
	err = regress_write_pages(rig, NR_WRITTEN, 2);
	if (err)
		return err;
	err = vm_set_dirty_logging(rig->vm, rig->slot, true);
	if (err)
		return err;
	err = count_cleans(rig, &nr_cleans);
	if (err)
		return err;
	record_check(name, nr_cleans == NR_WRITTEN,
		     "%" PRIu64 " pages were cleaned for %d written", nr_cleans,
		     NR_WRITTEN);
	return 0;
}

/* The scanner is paced by CPU time, so spin until it has unmapped half of RAM. */
static int scan(struct rig *rig)
{
	const struct numa_pace pace = { .delay_ms = 100, .period_min_ms = 100 };
	uint64_t deadline = now_ns() + SCAN_TIMEOUT_NS;
	struct counts start, counts;
	int err;

	counters_read(rig->counters, &start);
	err = numa_set_pace(&pace);
	if (err)
		return err;
	err = numa_start_balancing();
	if (err)
		return err;
	do {
		counts = start;
		counts_since(&counts);
		if (2 * counts_get(&counts, "stage2_pages_zapped") >=
		    (double)rig->ram.nr_pages)
			return numa_stop_balancing();
	} while (now_ns() < deadline);
	return fail(ETIMEDOUT, "NUMA balancing does not scan");
}

/* A scan leaves the zero page alone, so each written page is a run. */
int regress_sparse_flush(struct rig *rig, const char *name)
{
	uint64_t nr_runs = rig->ram.nr_pages / 2, nr_flushes;
	struct counts counts;
	int err;

	if (!counters_how(rig->counters, "stage2_pages_zapped") ||
	    !numa_can_set_pace()) {
		record_skip(name, "needs the series and NUMA balancing");
		return 0;
	}

	err = regress_write_pages(rig, 2, 1);
	if (err)
		return err;
	err = count_calls(rig, discard_first_page, RANGE_FLUSH, &nr_flushes);
	if (err)
		return err;
	if (!nr_flushes) {
		record_skip(name, "an unmap makes no range flush here");
		return 0;
	}

	err = memory_reset(&rig->ram);
	if (err)
		return err;
	if (madvise(rig->ram.hva, rig->ram.size, MADV_POPULATE_READ))
		return fail_errno(errno, "cannot populate RAM");
	err = regress_write_pages(rig, nr_runs, 2);
	if (err)
		return err;

	/* KVM's statistics miss the range flushes that an unmap makes. */
	counters_read(rig->counters, &counts);
	err = count_calls(rig, scan, RANGE_FLUSH, &nr_flushes);
	if (err)
		return err;
	counts_since(&counts);
	nr_flushes += (uint64_t)counts_get(&counts, "tlb_flushes");

	record_begin_sample("scan", 0);
	record_u64("runs", nr_runs);
	record_u64("flushes", nr_flushes);
	record_end();
	record_check(name, nr_flushes <= MAX_SCAN_FLUSHES,
		     "%" PRIu64 " flushes for %" PRIu64 " runs", nr_flushes,
		     nr_runs);
	return 0;
}
