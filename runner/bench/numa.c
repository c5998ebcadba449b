// SPDX-License-Identifier: GPL-2.0-only
/*
 * NUMA balancing over guest memory of which some cannot move. All of it starts
 * on one node, and the guest reads it from another.
 */
#include <errno.h>
#include <inttypes.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

#include "runner/harness/record.h"
#include "runner/harness/rig.h"
#include "runner/harness/scenario.h"
#include "runner/host/knob.h"
#include "runner/host/ksm.h"
#include "runner/host/numa.h"
#include "runner/host/pin.h"
#include "runner/host/thread.h"
#include "runner/measure/debugfs.h"

#define MAX_NODES 64
#define MAX_EXTRA_SCANS 10
#define TIMEOUT_NS (120 * NSEC_PER_SEC)

enum layout {
	LAYOUT_MERGED, /* every page */
	LAYOUT_BLOCKS, /* every other huge page's worth is merged */
	LAYOUT_INTERLEAVED, /* every other page is merged */
	LAYOUT_PINNED, /* the first half */
};

static const char *const layout_names[] = {
	"merged", "blocks", "interleaved", "pinned", NULL,
};

static struct rig_options options;
static uint64_t layouts, seconds, min_scans, period_ms;

static const struct opt option_table[] = {
	{ "backing", OPT_LIST, &options.backings, "anon",
	  .help = "guest memory, anon or thp", .choices = backing_names },
	{ "size", OPT_SIZE, &options.size, "16M", .help = "guest RAM",
	  .min = MIB },
	{ "repeats", OPT_NUMBER, &options.nr_repeats, "1",
	  .help = "times to measure each layout", .min = 1, .max = 1000000 },
	{ "layout", OPT_LIST, &layouts, "merged,blocks,interleaved",
	  .help = "which pages cannot move", .choices = layout_names },
	{ "seconds", OPT_NUMBER, &seconds, "8",
	  .help = "the least time to run for", .max = 86400 },
	{ "scans", OPT_NUMBER, &min_scans, "2",
	  .help = "the least number of scans to wait for", .max = 1000000 },
	{ "period", OPT_NUMBER, &period_ms, "0",
	  .help = "milliseconds between scans; 0 leaves it to the kernel",
	  .max = 60000 },
	{}
};

static const char *const counter_names[] = { "stage2_faults", "inval_numa",
					     NULL };

/* Memory starts on the first, and the guest then runs on the second. */
static struct node {
	int id;
	int cpu;
} nodes[2];

enum kind {
	FIXED,
	MOVABLE
};

/* RAM is runs of @run pages, fixed and movable in turn. */
struct numa {
	enum layout layout;
	struct rig *rig;
	uint64_t run;
	struct memory twins; /* copies, for KSM to merge the fixed pages with */
	int pin_fd;
	double faults[2]; /* by kind */
	uint64_t nr_pages[2];
	uint64_t nr_moved;
};

static enum kind kind_of(const struct numa *numa, uint64_t page)
{
	return page / numa->run % 2;
}

static char *page_hva(const struct memory *memory, uint64_t page)
{
	return memory->hva + page * host_page_size();
}

/* Returns the first of @allowed that is on node @id, or -1. */
static int cpu_of_node(int id, const cpu_set_t *allowed)
{
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (CPU_ISSET(cpu, allowed) && numa_node_has_cpu(id, cpu))
			return cpu;
	}
	return -1;
}

static bool find_nodes(void)
{
	cpu_set_t allowed;
	size_t found = 0;

	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		return false;
	for (int id = 0; id < MAX_NODES && found < ARRAY_SIZE(nodes); id++) {
		int cpu = cpu_of_node(id, &allowed);

		if (cpu >= 0)
			nodes[found++] = (struct node){ id, cpu };
	}
	return found == ARRAY_SIZE(nodes);
}

static int merge_fixed_pages(struct numa *numa)
{
	const struct memory *ram = &numa->rig->ram;
	int err = memory_alloc(&numa->twins, BACKING_ANON, ram->size);

	if (err)
		return err;
	for (uint64_t page = 0; page < ram->nr_pages; page++) {
		if (kind_of(numa, page) == FIXED)
			memcpy(page_hva(&numa->twins, page),
			       page_hva(ram, page), host_page_size());
	}
	return ksm_merge_twins(ram, &numa->twins, numa->nr_pages[FIXED]);
}

static int pin_fixed_pages(struct numa *numa)
{
	numa->pin_fd =
		pin_open(numa->rig->ram.hva, numa->run * host_page_size());
	return numa->pin_fd < 0 ? numa->pin_fd : 0;
}

static int lay_out(struct numa *numa)
{
	uint64_t block = host_huge_page_size() / host_page_size();
	struct rig *rig = numa->rig;
	uint64_t total = rig->ram.nr_pages;
	const uint64_t runs[] = {
		[LAYOUT_MERGED] = total,
		[LAYOUT_BLOCKS] = block,
		[LAYOUT_INTERLEAVED] = 1,
		[LAYOUT_PINNED] = ALIGN_UP(total / 2, block),
	};
	int err;

	numa->run = runs[numa->layout];
	for (uint64_t page = 0; page < total; page++)
		numa->nr_pages[kind_of(numa, page)]++;

	err = memory_reset(&rig->ram);
	if (err)
		return err;
	rig_host_write(rig);
	if (numa->layout != LAYOUT_PINNED)
		return merge_fixed_pages(numa);
	err = memory_verify(&rig->ram);
	if (err)
		return err;
	return pin_fixed_pages(numa);
}

static int read_pages(struct rig *rig, uint64_t first, uint64_t nr_pages,
		      uint64_t step)
{
	uint64_t nr_left = rig->ram.nr_pages - first;
	struct guest_cmd cmd = {
		.work = WORK_SWEEP,
		.flags = SWEEP_READ,
		.gpa = GUEST_RAM + first * host_page_size(),
		.nr_pages = nr_pages < nr_left ? nr_pages : nr_left,
		.step = step,
		.id = first,
		.expect = rig->generation,
	};

	vm_start(rig->vm, &cmd);
	return rig_wait(rig);
}

/* The guest reads each kind in turn, so that its faults can be told apart. */
static int read_kind(struct numa *numa, enum kind kind)
{
	uint64_t total = numa->rig->ram.nr_pages, run = numa->run;
	struct counts counts;
	int err = 0;

	counters_read(numa->rig->counters, &counts);
	if (run == 1) {
		err = read_pages(numa->rig, kind, total, 2);
	} else {
		for (uint64_t at = kind * run; !err && at < total;
		     at += 2 * run)
			err = read_pages(numa->rig, at, run, 1);
	}
	counts_since(&counts);
	numa->faults[kind] += counts_get(&counts, "stage2_faults");
	return err;
}

static int read_both_kinds(struct numa *numa)
{
	int err = read_kind(numa, FIXED);

	if (err)
		return err;
	return read_kind(numa, MOVABLE);
}

static int count_moved(struct numa *numa)
{
	const struct memory *ram = &numa->rig->ram;

	numa->nr_moved = 0;
	for (uint64_t page = 0; page < ram->nr_pages; page++) {
		int err, node;

		if (kind_of(numa, page) != MOVABLE)
			continue;
		err = numa_find_page(page_hva(ram, page), &node);
		if (err)
			return err;
		numa->nr_moved += node == nodes[1].id;
	}
	return 0;
}

/* Hint faults are counted for the whole host. */
static int count_hints(uint64_t *nr_hints)
{
	int err = knob_read_field("/proc/vmstat", "numa_hint_faults", nr_hints);

	if (err)
		return fail_errno(-err, "cannot read numa_hint_faults");
	return 0;
}

/*
 * Have the guest read until time @end, and until @nr_scans has grown to @wanted.
 * The scanner is paced by CPU time, so a busy host takes longer for its scans.
 */
static int read_until(struct numa *numa, uint64_t end, uint64_t wanted,
		      uint64_t *nr_scans)
{
	uint64_t first, latest, deadline = now_ns() + TIMEOUT_NS;
	int err = numa_count_scans(&first);

	if (err)
		return err;
	first -= *nr_scans;
	while (now_ns() < end || *nr_scans < wanted) {
		err = read_both_kinds(numa);
		if (err)
			return err;
		err = numa_count_scans(&latest);
		if (err)
			return err;
		if (latest - first > *nr_scans) {
			*nr_scans = latest - first;
			deadline = now_ns() + TIMEOUT_NS;
		}
		if (*nr_scans < wanted && now_ns() > deadline)
			return fail(ETIMEDOUT, "NUMA balancing does not scan");
	}
	return 0;
}

/*
 * Linux may refuse to move a page until its second hint fault, and the scans of
 * a process may pass over a VMA once for each of its threads before they mark
 * it. So pages that have stayed get enough further scans to be marked twice.
 */
static int balance(struct numa *numa, uint64_t *nr_scans)
{
	int err;

	*nr_scans = 0;
	err = read_until(numa, now_ns() + seconds * NSEC_PER_SEC, min_scans,
			 nr_scans);
	for (int extra = 0; !err && extra < MAX_EXTRA_SCANS; extra++) {
		err = count_moved(numa);
		if (err || 2 * numa->nr_moved >= numa->nr_pages[MOVABLE])
			break;
		err = read_until(numa, 0, *nr_scans + 1, nr_scans);
	}
	return err;
}

static int run_balancing(struct numa *numa, uint64_t *nr_scans)
{
	struct checker_counts checked;
	int err;

	err = numa_start_balancing();
	if (err)
		return err;
	err = balance(numa, nr_scans);
	if (err)
		return err;
	err = numa_stop_balancing();
	if (err)
		return err;

	/* A page marked for a hint that the guest still maps is a violation. */
	checker_sweep(numa->rig->vm, &checked);

	/* Take the faults that the last scan has left. */
	return read_both_kinds(numa);
}

static int sample_balancing(struct numa *numa)
{
	uint64_t hints_before, hints, nr_scans;
	double nr_movable = (double)numa->nr_pages[MOVABLE];
	struct rig *rig = numa->rig;
	struct phase phase;
	int err;

	err = count_hints(&hints_before);
	if (err)
		return err;
	phase_begin(rig, &phase, "balancing");
	err = run_balancing(numa, &nr_scans);
	if (err)
		return err;
	phase_end(&phase);
	err = count_hints(&hints);
	if (err)
		return err;
	err = count_moved(numa);
	if (err)
		return err;

	record_begin_sample(phase.name, rig->repeat);
	record_number("refaults_per_fixed_page",
		      numa->faults[FIXED] / (double)numa->nr_pages[FIXED]);
	record_number("faults_per_movable_page",
		      numa->faults[MOVABLE] / nr_movable);
	record_number("moved_per_movable_page",
		      (double)numa->nr_moved / nr_movable);
	record_u64("hint_faults", hints - hints_before);
	record_u64("scans", nr_scans);
	record_number("inval_numa", counts_get(&phase.counts, "inval_numa"));
	record_u64("elapsed_ns", phase.elapsed_ns);
	record_end();
	return 0;
}

static int measure_layout(struct numa *numa)
{
	int err;

	err = thread_pin(0, nodes[0].cpu);
	if (err)
		return err;
	err = lay_out(numa);
	if (err)
		return err;
	err = thread_pin(0, nodes[1].cpu);
	if (err)
		return err;
	err = rig_sweep(numa->rig, SWEEP_READ);
	if (err)
		return err;
	err = sample_balancing(numa);
	if (err)
		return err;

	/* A stale mapping would show the guest the old stamp, and fail the read. */
	rig_host_write(numa->rig);
	return rig_sweep(numa->rig, SWEEP_READ);
}

static int run_repeat(struct rig *rig, enum layout layout)
{
	struct numa numa = { .layout = layout, .rig = rig, .pin_fd = -1 };
	int err = measure_layout(&numa);

	if (numa.pin_fd >= 0)
		close(numa.pin_fd);
	memory_free(&numa.twins);
	return err;
}

static int run_case(struct rig *rig, unsigned int layout)
{
	int err = rig_set_counters(rig, counter_names);

	if (err)
		return err;

	/* The guest's own program must take no hinting faults. */
	err = numa_exempt(rig->vm->system, rig->vm->system_size);
	if (err)
		return err;
	err = thread_pin(rig->vm->vcpus[0].tid, nodes[1].cpu);
	if (err)
		return err;

	rig_begin_case(rig, "numa");
	record_text("layout", layout_names[layout]);
	record_u64("seconds", seconds);
	record_u64("period_ms", period_ms);
	rig_end_case(rig);
	record_source("refaults_per_fixed_page",
		      counters_how(rig->counters, "stage2_faults"));

	for (; rig->repeat < options.nr_repeats; rig_end_repeat(rig)) {
		err = run_repeat(rig, layout);
		if (err)
			return err;
	}
	rig_finish(rig);
	return 0;
}

static int run_numa(void)
{
	const struct numa_pace pace = { period_ms, period_ms, period_ms };
	uint64_t least = 2 * host_huge_page_size();
	int err;

	if (options.backings & ~(1U << BACKING_ANON | 1U << BACKING_THP))
		return misuse("--backing: only anon and thp can be merged");
	if (options.size < least)
		return misuse("--size: the least is two huge pages, %" PRIu64
			      "M",
			      to_mib(least));
	if (!find_nodes() || !numa_can_balance()) {
		record_skip("numa",
			    "needs NUMA balancing and two nodes with CPUs");
		return 0;
	}

	options.nr_vcpus = 1;
	err = numa_stop_balancing();
	if (err)
		return err;
	err = numa_set_pace(&pace);
	if (err)
		return err;
	return rig_run_cases(&options, layouts, run_case);
}

HOST_WIDE_SCENARIO(numa,
		   "run NUMA balancing over merged, pinned and movable pages",
		   option_table, run_numa, HOST_KSM | HOST_NUMA);
