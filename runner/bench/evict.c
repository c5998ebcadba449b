// SPDX-License-Identifier: GPL-2.0-only
/*
 * The host evicts or moves a guest's pages while its vCPUs work on another one.
 * What does each page that leaves cost those vCPUs, and the host?
 */
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>

#include "runner/guest/shuffle.h"
#include "runner/harness/aging_rig.h"
#include "runner/harness/record.h"
#include "runner/harness/scenario.h"
#include "runner/host/cgroup.h"
#include "runner/host/child.h"
#include "runner/host/compaction.h"
#include "runner/host/lru_gen.h"
#include "runner/host/numa.h"
#include "runner/host/pagemap.h"
#include "runner/host/swap.h"

/* Reclaim that is asked for all there is keeps trying for the last few pages. */
#define RECLAIM_PERCENT 75
#define COMPACTION_TRIES 8
#define PAGES_PER_MOVE 4096

enum way {
	BY_MGLRU,
	BY_LRU,
	BY_PAGEOUT,
	BY_MOVE_PAGES,
	BY_COMPACTION
};

enum order {
	ORDER_FORWARD,
	ORDER_RANDOM
};

/* Each is a phase, with memory and a cgroup of its own. */
enum part {
	PART_COUNTED, /* the vCPUs run */
	PART_RUNNING, /* the same, timed and so without probes */
	PART_NO_VM,
	PART_VM /* the vCPUs are idle */
};

static const char *const way_names[] = { "mglru",      "lru",	     "pageout",
					 "move_pages", "compaction", NULL };
static const char *const order_names[] = { "forward", "random", NULL };
static const char *const part_names[] = { "counted", "running", "no_vm", "vm",
					  NULL };

static struct rig_options options;
static uint64_t ways, orders, stride, parts;

static const struct opt option_table[] = {
	RIG_OPTIONS(&options),
	{ "by", OPT_LIST, &ways, "all", .help = "what takes the pages away",
	  .choices = way_names },
	{ "order", OPT_LIST, &orders, "all",
	  .help = "in which the pages were first used",
	  .choices = order_names },
	{ "stride", OPT_NUMBER, &stride, "1", .help = "use one page in so many",
	  .min = 1, .max = 1 << 20 },
	{ "parts", OPT_LIST, &parts, "all", .help = "what to measure",
	  .choices = part_names },
	{}
};

static const char *const counter_names[] = { "tlb_flushes", "notifier_locks",
					     "invalidations", "exits", NULL };

struct trial {
	enum backing_type backing;
	enum way way;
	enum order order;
	enum part part;
	uint64_t repeat;
	int nodes[2];
	double no_vm_ns; /* for a page, in this repeat */

	struct subject subject;
	uint64_t nr_used;
	void **pages; /* in the order of their first use */
	uint64_t *before, *after; /* the pagemap of all RAM */
};

struct outcome {
	uint64_t nr_left;
	uint64_t elapsed_ns;
};

static int list_pages(struct trial *trial)
{
	const struct rig *rig = trial->subject.rig;

	trial->nr_used = rig_nr_visits(rig);
	trial->pages = calloc(trial->nr_used, sizeof(*trial->pages));
	trial->before = calloc(rig->ram.nr_pages, sizeof(*trial->before));
	trial->after = calloc(rig->ram.nr_pages, sizeof(*trial->after));
	if (!trial->pages || !trial->before || !trial->after)
		return fail_errno(ENOMEM, "cannot list the guest's pages");

	for (uint64_t i = 0; i < trial->nr_used; i++) {
		uint64_t visit = i;

		if (trial->order == ORDER_RANDOM)
			visit = shuffle(i, trial->nr_used);
		trial->pages[i] = subject_page(&trial->subject, visit * stride);
	}
	return 0;
}

/* The host goes first, so that the LRU's order is the same with any VM or none. */
static int populate(struct trial *trial)
{
	struct rig *rig = trial->subject.rig;
	uint32_t flags = SWEEP_WRITE | SWEEP_BODY;
	int err;

	if (trial->way == BY_MOVE_PAGES) {
		err = numa_bind(rig->ram.hva, rig->ram.size, trial->nodes[0]);
		if (err)
			return err;
	}
	if (trial->way == BY_COMPACTION) {
		err = compaction_fragment(trial->pages, trial->nr_used);
		if (err)
			return err;
	}
	for (uint64_t i = 0; i < trial->nr_used; i++)
		*(volatile char *)trial->pages[i] = 1;

	if (trial->order == ORDER_RANDOM)
		flags |= SWEEP_SHUFFLED;
	if (rig->vm) {
		err = rig_sweep(rig, flags);
		if (err)
			return err;
	}
	return memory_drain_lru_batches();
}

static int move_to_other_node(const struct trial *trial)
{
	for (uint64_t i = 0; i < trial->nr_used; i += PAGES_PER_MOVE) {
		uint64_t nr = trial->nr_used - i;
		int err;

		if (nr > PAGES_PER_MOVE)
			nr = PAGES_PER_MOVE;
		err = numa_move_pages(trial->pages + i, nr, trial->nodes[1]);
		if (err)
			return fail_errno(-err, "cannot move pages to node %d",
					  trial->nodes[1]);
	}
	return 0;
}

static int take_pages(const struct trial *trial)
{
	const struct memory *ram = &trial->subject.rig->ram;
	uint64_t used = trial->nr_used * host_page_size();

	switch (trial->way) {
	case BY_MGLRU:
	case BY_LRU:
		return cgroup_reclaim(used * RECLAIM_PERCENT / 100);
	case BY_PAGEOUT:
		if (madvise(ram->hva, ram->size, MADV_PAGEOUT))
			return fail_errno(errno,
					  "cannot page guest memory out");
		return 0;
	case BY_MOVE_PAGES:
		return move_to_other_node(trial);
	case BY_COMPACTION:
		return compaction_run();
	}
	return 0;
}

static int count_left(struct trial *trial, uint64_t *nr_left)
{
	const struct memory *ram = &trial->subject.rig->ram;
	int err = pagemap_read(ram->hva, ram->nr_pages, trial->after);

	*nr_left = 0;
	if (err)
		return err;
	for (uint64_t id = 0; id < ram->nr_pages; id++) {
		uint64_t changed = trial->before[id] ^ trial->after[id];

		if ((trial->before[id] & PAGEMAP_PRESENT) &&
		    (changed & (PAGEMAP_PRESENT | PAGEMAP_PFN)))
			(*nr_left)++;
	}
	return 0;
}

/* Each vCPU writes its own word of a page that is outside the cgroup. */
static void start_vcpus(struct vm *vm)
{
	for (unsigned int i = 0; i < vm->nr_vcpus; i++) {
		struct vcpu *vcpu = &vm->vcpus[i];
		struct guest_cmd cmd = {
			.work = WORK_BUMP,
			.gpa = FLUSH_GPA + i * sizeof(uint64_t),
		};

		vcpu_start(vcpu, &cmd);
		while (!vcpu_progress(vcpu) && vcpu_is_busy(vcpu))
			poll(NULL, 0, 1);
	}
}

static int measure(struct trial *trial, struct phase *phase,
		   struct outcome *outcome)
{
	struct rig *rig = trial->subject.rig;
	bool running = trial->part <= PART_RUNNING;
	int err, guest_err = 0;

	err = pagemap_read(rig->ram.hva, rig->ram.nr_pages, trial->before);
	if (err)
		return err;
	if (running)
		start_vcpus(rig->vm);
	if (rig->vm)
		phase_begin(rig, phase, NULL);

	outcome->elapsed_ns = now_ns();
	err = take_pages(trial);
	outcome->elapsed_ns = now_ns() - outcome->elapsed_ns;

	if (rig->vm)
		phase_end(phase);
	if (running) {
		vm_stop(rig->vm);
		guest_err = vm_wait(rig->vm, NULL);
	}
	if (err)
		return err;
	if (guest_err)
		return guest_err;
	return count_left(trial, &outcome->nr_left);
}

static int attach_vm(struct trial *trial)
{
	struct subject *subject = &trial->subject;
	int err = subject_attach_vm(subject, options.nr_vcpus);

	if (err)
		return err;
	err = vcpu_store(&subject->rig->vm->vcpus[0], FLUSH_GPA, 0);
	if (err)
		return err;
	if (trial->part != PART_COUNTED)
		return 0;
	return rig_set_counters(subject->rig, counter_names);
}

static int set_up(struct trial *trial)
{
	int err = subject_create(&trial->subject, trial->backing, options.size);

	if (err)
		return err;
	trial->subject.rig->stride = stride;
	trial->subject.rig->repeat = trial->repeat;
	err = list_pages(trial);
	if (err)
		return err;
	if (trial->part != PART_NO_VM) {
		err = attach_vm(trial);
		if (err)
			return err;
	}
	err = cgroup_enter();
	if (err)
		return err;
	err = populate(trial);
	if (err)
		return err;
	cgroup_refresh_stats();
	return 0;
}

static void tear_down(struct trial *trial)
{
	subject_destroy(&trial->subject);
	free(trial->pages);
	free(trial->before);
	free(trial->after);
	trial->pages = NULL;
	trial->before = trial->after = NULL;
}

static void print_time(struct trial *trial, const struct outcome *outcome)
{
	double ns = (double)outcome->elapsed_ns / (double)outcome->nr_left;

	if (trial->part == PART_NO_VM)
		trial->no_vm_ns = ns;
	record_begin_sample(part_names[trial->part], trial->repeat);
	record_u64("pages_left", outcome->nr_left);
	record_number("ns_per_page", ns);
	if (trial->part == PART_VM)
		record_number("ns_over_no_vm", ns / trial->no_vm_ns);
	record_end();
}

static void print_counts(const struct trial *trial, const struct counts *counts,
			 const struct outcome *outcome)
{
	static const struct {
		const char *metric, *counter;
	} per_page[] = {
		{ "tlb_flushes_per_page", "tlb_flushes" },
		{ "exits_per_page", "exits" },
		{ "invalidations_per_page", "invalidations" },
		{ "locks_per_page", "notifier_locks" },
	};

	for (size_t i = 0; !trial->repeat && i < ARRAY_SIZE(per_page); i++)
		record_source(per_page[i].metric,
			      counters_how(counts->counters,
					   per_page[i].counter));

	record_begin_sample(part_names[trial->part], trial->repeat);
	record_u64("pages_left", outcome->nr_left);
	for (size_t i = 0; i < ARRAY_SIZE(per_page); i++)
		record_number(per_page[i].metric,
			      counts_get(counts, per_page[i].counter) /
				      (double)outcome->nr_left);
	record_number("locks_per_invalidation",
		      counts_get(counts, "notifier_locks") /
			      counts_get(counts, "invalidations"));
	record_end();
}

static int sample_guest(struct trial *trial, struct outcome *outcome)
{
	struct phase phase;
	int err = set_up(trial);

	if (err)
		return err;
	err = measure(trial, &phase, outcome);
	if (err || !outcome->nr_left)
		return err;
	if (trial->part == PART_COUNTED)
		print_counts(trial, &phase.counts, outcome);
	else
		print_time(trial, outcome);
	return subject_finish(&trial->subject);
}

/* The process's exit frees everything. */
static int measure_without_vm(void *trial, void *outcome)
{
	int err = set_up(trial);

	if (err)
		return err;
	return measure(trial, NULL, outcome);
}

/* A process that has ever had a VM goes on calling the MMU notifiers. */
static int sample_child(struct trial *trial, struct outcome *outcome)
{
	int err = child_call(measure_without_vm, trial, outcome,
			     sizeof(*outcome));

	if (err || !outcome->nr_left)
		return err;
	print_time(trial, outcome);
	return 0;
}

/* Prints nothing if no page left. */
static int try_sample(struct trial *trial, struct outcome *outcome)
{
	int err = cgroup_create();

	if (err)
		return err;
	if (trial->part == PART_NO_VM)
		err = sample_child(trial, outcome);
	else
		err = sample_guest(trial, outcome);
	tear_down(trial);
	cgroup_destroy();
	return err;
}

/* Whether compaction moves a page depends on where the allocator has put it. */
static int run_sample(struct trial *trial)
{
	int nr_tries = trial->way == BY_COMPACTION ? COMPACTION_TRIES : 1;

	while (nr_tries--) {
		struct outcome outcome = {};
		int err = try_sample(trial, &outcome);

		if (err || outcome.nr_left)
			return err;
	}
	return fail(EAGAIN, "no page left by %s", way_names[trial->way]);
}

/* Returns NULL, or what the host lacks. */
static const char *find_lack(struct trial *trial)
{
	if (trial->way == BY_MGLRU && !lru_gen_exists())
		return "no MGLRU";
	if (trial->way == BY_MOVE_PAGES && !numa_find_two_nodes(trial->nodes))
		return "one node";
	if (trial->way == BY_COMPACTION && !compaction_usable())
		return "cannot compact memory";
	if (trial->way == BY_COMPACTION && trial->backing == BACKING_THP)
		return "compaction leaves huge pages alone";
	return NULL;
}

static int run_repeats(struct trial *trial)
{
	static uint64_t done;
	uint64_t total = options.nr_repeats * __builtin_popcountll(ways) *
			 __builtin_popcountll(orders) *
			 __builtin_popcountll(options.backings);

	for (; trial->repeat < options.nr_repeats; trial->repeat++) {
		for_each_choice(part, parts) {
			int err;

			trial->part = part;
			err = run_sample(trial);
			if (err)
				return err;
		}
		record_progress(++done, total);
	}
	return 0;
}

static int run_case(enum backing_type type, enum way way, enum order order)
{
	struct trial trial = {
		.backing = type,
		.way = way,
		.order = order,
		.no_vm_ns = NAN,
	};
	const char *lack = find_lack(&trial);
	int err = 0;

	record_begin_case("evict");
	record_text("backing", backing_names[type]);
	record_u64("size", options.size);
	record_u64("vcpus", options.nr_vcpus);
	record_text("by", way_names[way]);
	record_text("order", order_names[order]);
	record_u64("stride", stride);
	record_end();
	if (lack) {
		record_skip(way_names[way], "%s", lack);
		return 0;
	}

	if (way <= BY_PAGEOUT)
		err = swap_check_available(options.size / stride);
	if (way == BY_COMPACTION)
		err = compaction_expose_free_pages();
	if (err)
		return err;
	return run_repeats(&trial);
}

static int run_way(enum way way, bool had_mglru)
{
	bool mglru = way == BY_MGLRU || (had_mglru && way != BY_LRU);

	if (lru_gen_exists()) {
		int err = lru_gen_enable(mglru);

		if (err)
			return err;
	}
	for_each_choice(type, options.backings) {
		for_each_choice(order, orders) {
			int err = run_case(type, way, order);

			if (err)
				return err;
		}
	}
	return 0;
}

static int run_evict(void)
{
	bool had_mglru = lru_gen_has(LRU_GEN_CORE);

	if (is_chosen(options.backings, BACKING_HUGETLB))
		return misuse("--backing: hugetlb pages are never reclaimed");
	if (is_chosen(options.backings, BACKING_THP) && stride > 1)
		return misuse("--stride: a huge page is used as a whole");
	/* NUMA balancing would add invalidations of its own. */
	numa_exempt_process();
	for_each_choice(way, ways) {
		int err = run_way(way, had_mglru);

		if (err)
			return err;
	}
	return 0;
}

HOST_WIDE_SCENARIO(evict,
		   "evict or move the pages of a guest that keeps running",
		   option_table, run_evict, HOST_MGLRU | HOST_COMPACTION);
