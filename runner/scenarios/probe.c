// SPDX-License-Identifier: GPL-2.0-only
/*
 * For unstall check --probe: provoke each stall once, and see if it happens.
 *
 * A phase is named after its stall and has one metric, which is about 1 on a
 * kernel without the fix and 0 with it. Nothing is timed, so load changes no
 * verdict, and no setting of the host is touched.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/mempolicy.h>
#include <math.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runner/compat.h"
#include "runner/knob.h"
#include "runner/pagemap.h"
#include "runner/record.h"
#include "runner/retries.h"
#include "runner/rig.h"
#include "runner/scenario.h"
#include "runner/uffd.h"
#include "runner/vmm/arch.h"

#define NR_HELD_FAULTS 16
#define FAULT_TIMEOUT_MS 60000
#define NUMA_TIMEOUT_NS (15 * NSEC_PER_SEC)
#define NR_AGED_PAGES 256

#define PAGE_IDLE "/sys/kernel/mm/page_idle/bitmap"

/* A test gives a value, or a reason why it cannot. */
struct outcome {
	double value;
	const char *obstacle;
};

static const struct opt option_table[] = { {} };

/* Also ends @phase. */
static int read_all(struct rig *rig, struct phase *phase,
		    struct outcome *outcome)
{
	int err = rig_sweep(rig, SWEEP_READ);

	phase_end(phase);
	outcome->value = counts_get(&phase->counts, "stage2_faults") /
			 (double)rig->ram.nr_pages;
	return err;
}

static int test_protect(struct rig *rig, struct outcome *outcome)
{
	int err = rig_sweep(rig, SWEEP_WRITE);
	struct phase phase;

	phase_begin(rig, &phase, "");
	return err					     ?:
		       backing_protect(&rig->ram, PROT_READ) ?:
		       read_all(rig, &phase, outcome);
}

static int test_release(struct rig *rig, struct outcome *outcome)
{
	int err = test_protect(rig, outcome);
	struct phase phase;

	phase_begin(rig, &phase, "");
	return err							  ?:
		       backing_protect(&rig->ram, PROT_READ | PROT_WRITE) ?:
		       read_all(rig, &phase, outcome);
}

/* Puts a VMA boundary in the middle of each huge page, and changes no page. */
static int cut_vmas(struct rig *rig, struct phase *phase,
		    struct outcome *outcome)
{
	uint64_t huge = host_huge_page_size();

	phase_begin(rig, phase, "");
	for (uint64_t offset = 0; offset < rig->ram.size; offset += huge)
		if (madvise(rig->ram.hva + offset, huge / 2, MADV_DONTDUMP))
			return fail_errno(errno, "cannot split the VMA");
	return read_all(rig, phase, outcome);
}

static int test_huge_split(struct rig *rig, struct outcome *outcome)
{
	struct phase phase;
	uint64_t bytes;
	int err;

	madvise(rig->ram.hva, rig->ram.size, MADV_HUGEPAGE);
	err = rig_sweep(rig, SWEEP_WRITE) ?:
		      memory_thp_bytes(rig->ram.hva, rig->ram.size, &bytes);
	if (err)
		return err;
	if (bytes < rig->ram.size) {
		outcome->obstacle = "no huge pages were to be had";
		return 0;
	}
	madvise(rig->ram.hva, rig->ram.size, MADV_NOHUGEPAGE);
	return cut_vmas(rig, &phase, outcome);
}

static int test_vma_split(struct rig *rig, struct outcome *outcome)
{
	struct phase phase;

	return rig_sweep(rig, SWEEP_WRITE) ?: cut_vmas(rig, &phase, outcome);
}

enum disturbance {
	DISCARD_NOTHING,
	DISCARD_FAR_PAGE,
	DISCARD_SAME_PAGE
};

/* The disturbance comes while the fault waits in userfaultfd. */
static int hold_fault(struct rig *rig, int uffd, uint64_t offset,
		      enum disturbance disturbance)
{
	struct guest_cmd load = { .work = WORK_LOAD,
				  .gpa = GUEST_RAM + offset };
	struct uffdio_zeropage fill = {
		.range = { (uintptr_t)rig->ram.hva + offset, host_page_size() },
	};
	uint64_t far = rig->ram.size - host_page_size();
	char *hva;
	int err;

	rig->ram.hva[far] = 1;
	vcpu_start(rig->vm->vcpus, &load);
	err = uffd_next_fault(uffd, FAULT_TIMEOUT_MS, &hva);
	if (err <= 0)
		return err ?: fail(ETIMEDOUT, "the guest's fault never came");

	err = disturbance == DISCARD_NOTHING ?
		      0 :
		      backing_discard(&rig->ram,
				      disturbance == DISCARD_FAR_PAGE ? far :
									offset,
				      host_page_size());
	if (!err && ioctl(uffd, UFFDIO_ZEROPAGE, &fill))
		err = fail_errno(errno, "UFFDIO_ZEROPAGE failed");
	return err ?: vcpu_wait(rig->vm->vcpus);
}

/* How much @disturbance adds to @counter, for each fault. */
static int hold_faults(struct rig *rig, enum disturbance disturbance,
		       const char *counter, struct outcome *outcome)
{
	int err = 0, uffd = uffd_open_missing(rig->ram.hva, rig->ram.size / 2);
	uint64_t offset = 0;
	struct phase phases[2];

	if (uffd < 0) {
		outcome->obstacle = "it needs userfaultfd, and so root";
		return 0;
	}
	for (int disturbed = 0; disturbed < 2; disturbed++) {
		phase_begin(rig, &phases[disturbed], "");
		for (int i = 0; !err && i < NR_HELD_FAULTS;
		     i++, offset += host_page_size())
			err = hold_fault(rig, uffd, offset,
					 disturbed ? disturbance :
						     DISCARD_NOTHING);
		phase_end(&phases[disturbed]);
	}
	close(uffd);

	outcome->value = (counts_get(&phases[1].counts, counter) -
			  counts_get(&phases[0].counts, counter)) /
			 NR_HELD_FAULTS;
	return err;
}

static int test_retry(struct rig *rig, struct outcome *outcome)
{
	return hold_faults(rig, DISCARD_FAR_PAGE, "stage2_faults", outcome);
}

static int test_retry_lock(struct rig *rig, struct outcome *outcome)
{
	return hold_faults(rig, DISCARD_SAME_PAGE, "stage2_retries_locked",
			   outcome);
}

/*
 * The scanner never touches the zero page, which backs all but the last page.
 * That one it does take away, which tells that it has come by.
 */
static int test_numa_scan(struct rig *rig, struct outcome *outcome)
{
	uint64_t deadline = now_ns() + NUMA_TIMEOUT_NS, mode = 0;
	struct phase whole, phase;
	bool settled = false;
	int err = 0;

	knob_read_u64("/proc/sys/kernel/numa_balancing", &mode);
	if (!mode) {
		outcome->obstacle = "NUMA balancing is off";
		return 0;
	}

	rig->ram.hva[rig->ram.size - 1] = 1;
	phase_begin(rig, &whole, "");
	/* Wait for a sweep without faults, and then for one with some. */
	while (!err && now_ns() < deadline &&
	       !(settled && outcome->value > 0)) {
		phase_begin(rig, &phase, "");
		whole = phase;
		err = read_all(rig, &phase, outcome);
		settled |= outcome->value == 0;
	}
	if (!err && !(settled && outcome->value > 0))
		outcome->obstacle = "no scan could be observed in 15 s";

	/* It came in mid-sweep, so the next sweep finds the rest. */
	return err ?: read_all(rig, &whole, outcome);
}

static int mark_idle(struct rig *rig, int fd, struct outcome *outcome)
{
	uint64_t entries[NR_AGED_PAGES];
	struct phase phase;
	int err = pagemap_read(rig->ram.hva, NR_AGED_PAGES, entries);

	phase_begin(rig, &phase, "");
	for (int i = 0; !err && i < NR_AGED_PAGES; i++) {
		uint64_t pfn = entries[i] & PAGEMAP_PFN, bit = 1ULL << pfn % 64;

		if (pfn &&
		    pwrite(fd, &bit, sizeof(bit), pfn / 64 * sizeof(bit)) < 0)
			err = fail_errno(errno, "cannot write " PAGE_IDLE);
	}
	phase_end(&phase);

	/* No locks proves nothing unless KVM was asked. */
	outcome->value = NAN;
	if (counts_get(&phase.counts, "age_calls") >= NR_AGED_PAGES / 2.0)
		outcome->value =
			counts_get(&phase.counts, "age_locks") / NR_AGED_PAGES;
	return err;
}

static int test_aging_lock(struct rig *rig, struct outcome *outcome)
{
	static const char *const names[] = { "age_calls", "age_locks", NULL };
	int err, fd = open(PAGE_IDLE, O_WRONLY | O_CLOEXEC);

	if (fd < 0) {
		outcome->obstacle = "it needs idle page tracking, and root";
		return 0;
	}
	err = rig_sweep(rig, SWEEP_WRITE)	   ?:
		      rig_set_counters(rig, names) ?:
						     mark_idle(rig, fd, outcome);
	close(fd);

	/* A kprobe on rwlocks sees nothing where mmu_lock may be a spinlock. */
	if (!err && !isnan(outcome->value) &&
	    strcmp(counters_how(rig->counters, "age_locks"), "counter") &&
	    strcmp(arch_name, "x86_64") && strcmp(arch_name, "arm64"))
		outcome->value = NAN;
	return err;
}

static const struct test {
	const char *stall, *metric;
	int (*run)(struct rig *rig, struct outcome *outcome);
} tests[] = {
	{ "release", "refaults_per_page", test_release },
	{ "protect", "refaults_per_page", test_protect },
	{ "huge-split", "refaults_per_page", test_huge_split },
	{ "vma-split", "refaults_per_page", test_vma_split },
	{ "retry", "retries_per_fault", test_retry },
	{ "retry-lock", "locked_retries_per_fault", test_retry_lock },
	{ "numa-scan", "refaults_per_page", test_numa_scan },
	{ "aging-lock", "locks_per_page", test_aging_lock },
};

/* NUMA balancing would add faults of its own to every other test. */
static void avoid_numa_scan(struct rig *rig, const struct test *test)
{
	syscall(SYS_mbind, rig->vm->system, rig->vm->system_size, MPOL_LOCAL,
		NULL, 0, 0);
	if (test->run != test_numa_scan)
		syscall(SYS_mbind, rig->ram.hva, rig->ram.size, MPOL_LOCAL,
			NULL, 0, 0);
}

static int run_test(const struct test *test)
{
	uint64_t huge = host_huge_page_size();
	struct rig_options options = {
		.size = ALIGN_UP(2 * NR_AGED_PAGES * host_page_size(), huge),
		.nr_vcpus = 1,
	};
	struct outcome outcome = {};
	struct rig *rig;
	int err = rig_create(&rig, &options, BACKING_ANON);

	if (err)
		return err;
	avoid_numa_scan(rig, test);
	err = rig_set_counters(rig, retry_counter_names);
	if (!err && counters_how(rig->counters, "stage2_faults"))
		err = test->run(rig, &outcome);
	else
		outcome.obstacle =
			"counting faults takes tracefs and root here";
	rig_destroy(rig);
	if (err)
		return err;

	if (outcome.obstacle || isnan(outcome.value)) {
		record_skip(test->stall, "%s",
			    outcome.obstacle ?:
					       "this kernel does not count it");
		return 0;
	}
	record_begin_sample(test->stall, 0);
	record_number(test->metric, outcome.value);
	record_end();
	return 0;
}

static int run_probe(void)
{
	int err = 0;

	record_begin_case("probe");
	record_end();
	for (size_t i = 0; !err && i < ARRAY_SIZE(tests); i++) {
		record_progress(i, ARRAY_SIZE(tests));
		err = run_test(&tests[i]);
	}
	return err;
}

SCENARIO(probe, "test for each stall, for unstall check --probe", option_table,
	 run_probe);
