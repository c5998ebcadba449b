// SPDX-License-Identifier: GPL-2.0-only
/* Discard pages that the guest does not use, while it faults others in. */
#include <errno.h>
#include <sched.h>
#include <stdatomic.h>

#include "runner/harness/record.h"
#include "runner/harness/rig.h"
#include "runner/harness/scenario.h"
#include "runner/measure/retries.h"

#define NR_VARIANTS 8
#define MAX_THREADS 64
#define FAR_PAGES_PER_THREAD 128

enum discard {
	DISCARD_DONTNEED,
	DISCARD_MMAP
};
enum place {
	PLACE_FAR,
	PLACE_NEAR
};
enum page {
	PAGE_FIXED,
	PAGE_MOVING
};

static const char *const discard_names[] = { "dontneed", "mmap", NULL };
static const char *const place_names[] = { "far", "near", NULL };
static const char *const page_names[] = { "fixed", "moving", NULL };

static struct rig_options options;
static uint64_t discards, places, pages, nr_threads;

static const struct opt option_table[] = {
	RIG_SIZE_OPTIONS(&options),
	{ "discard", OPT_LIST, &discards, "dontneed",
	  .help = "MADV_DONTNEED or mmap(MAP_FIXED)",
	  .choices = discard_names },
	{ "place", OPT_LIST, &places, "far",
	  .help = "in another slot, or between the guest's pages",
	  .choices = place_names },
	{ "page", OPT_LIST, &pages, "fixed",
	  .help = "the same page each time, or another",
	  .choices = page_names },
	{ "threads", OPT_NUMBER, &nr_threads, "1",
	  .help = "threads that discard", .min = 1, .max = MAX_THREADS },
	{}
};

struct inflater {
	struct balloon *balloon;
	unsigned int id;
	pthread_t thread;
	atomic_ullong nr_discards;
	atomic_int err;
};

/* With PLACE_NEAR the guest uses the even pages and the balloon the odd ones. */
struct balloon {
	enum discard discard;
	enum place place;
	enum page page;
	struct rig *rig;
	struct memory far;
	atomic_bool stop;
	unsigned int nr_started;
	struct inflater inflaters[MAX_THREADS];
};

static uint64_t guest_step(const struct balloon *balloon)
{
	return balloon->place == PLACE_NEAR ? 2 : 1;
}

static uint64_t nr_guest_pages(const struct balloon *balloon)
{
	return balloon->rig->ram.nr_pages / guest_step(balloon);
}

/* Every other page, so that no two ranges can be remembered as one. */
static uint64_t next_far_page(const struct inflater *inflater)
{
	uint64_t page = inflater->id * FAR_PAGES_PER_THREAD;

	if (inflater->balloon->page == PAGE_MOVING)
		page += 2 * inflater->nr_discards % FAR_PAGES_PER_THREAD;
	return page;
}

/* A moving page follows a vCPU, and is the one after the page it faults on. */
static uint64_t next_near_page(const struct inflater *inflater)
{
	const struct balloon *balloon = inflater->balloon;
	const struct vm *vm = balloon->rig->vm;
	uint64_t total = nr_guest_pages(balloon);
	unsigned int vcpu = inflater->id % vm->nr_vcpus;
	uint64_t visit = total / 2;

	if (balloon->page == PAGE_MOVING)
		visit = total * vcpu / vm->nr_vcpus +
			vcpu_progress(&vm->vcpus[vcpu]);
	return (visit + inflater->id) % total * 2 + 1;
}

static int discard_next(struct inflater *inflater)
{
	const struct balloon *balloon = inflater->balloon;
	const struct memory *from;
	uint64_t offset;

	if (balloon->place == PLACE_FAR) {
		from = &balloon->far;
		offset = next_far_page(inflater) * from->granule;
	} else {
		from = &balloon->rig->ram;
		offset = next_near_page(inflater) * from->granule;
	}
	if (balloon->discard == DISCARD_MMAP)
		return memory_remap(from, offset, from->granule);
	return memory_discard(from, offset, from->granule);
}

static void *inflate(void *arg)
{
	struct inflater *inflater = arg;

	while (!inflater->balloon->stop && !inflater->err) {
		inflater->err = discard_next(inflater);
		inflater->nr_discards++;
	}
	return NULL;
}

/* Returns once every thread is at work. balloon_stop() follows in any case. */
static int balloon_start(struct balloon *balloon)
{
	balloon->stop = false;
	while (balloon->nr_started < nr_threads) {
		unsigned int id = balloon->nr_started;
		struct inflater *inflater = &balloon->inflaters[id];
		int errnum;

		*inflater = (struct inflater){ .balloon = balloon, .id = id };
		errnum = pthread_create(&inflater->thread, NULL, inflate,
					inflater);
		if (errnum)
			return fail_errno(errnum, "cannot create a thread");
		balloon->nr_started++;
		while (!inflater->nr_discards)
			sched_yield();
	}
	return 0;
}

static int balloon_stop(struct balloon *balloon)
{
	int err = 0;

	balloon->stop = true;
	while (balloon->nr_started) {
		struct inflater *inflater =
			&balloon->inflaters[--balloon->nr_started];

		pthread_join(inflater->thread, NULL);
		if (!err)
			err = inflater->err;
	}
	return err;
}

static uint64_t discards_so_far(const struct balloon *balloon)
{
	uint64_t sum = 0;

	for (unsigned int i = 0; i < balloon->nr_started; i++)
		sum += balloon->inflaters[i].nr_discards;
	return sum;
}

static int sweep(struct balloon *balloon, uint32_t flags)
{
	struct rig *rig = balloon->rig;
	struct guest_cmd cmd = { .work = WORK_SWEEP,
				 .flags = flags,
				 .gpa = GUEST_RAM,
				 .nr_pages = rig->ram.nr_pages,
				 .step = guest_step(balloon),
				 .expect = rig->generation };

	if (flags & SWEEP_WRITE)
		cmd.generation = ++rig->generation;
	vm_start(rig->vm, &cmd);
	return rig_wait(rig);
}

static int sample_fault_in(struct balloon *balloon, const char *name)
{
	uint64_t nr_discards = discards_so_far(balloon);
	struct rig *rig = balloon->rig;
	struct phase phase;
	int err;

	phase_begin(rig, &phase, name);
	err = sweep(balloon, SWEEP_WRITE | SWEEP_TIMED);
	if (err)
		return err;
	phase_end(&phase);
	nr_discards = discards_so_far(balloon) - nr_discards;

	record_begin_sample(name, rig->repeat);
	record_number("faults_per_page",
		      counts_get(&phase.counts, "stage2_faults") /
			      (double)rig->result.accesses);
	record_retries(&phase.counts);
	record_u64("discards", nr_discards);
	rig_record_guest(rig, &phase);
	record_end();
	return 0;
}

static int run_repeat(struct balloon *balloon)
{
	const struct memory *ram = &balloon->rig->ram;
	int err, stop_err;

	err = memory_discard(ram, 0, ram->size);
	if (err)
		return err;
	err = sample_fault_in(balloon, "control");
	if (err)
		return err;
	err = memory_discard(ram, 0, ram->size);
	if (err)
		return err;

	err = balloon_start(balloon);
	if (!err)
		err = sample_fault_in(balloon, "discarding");
	stop_err = balloon_stop(balloon);
	if (err)
		return err;
	if (stop_err)
		return stop_err;
	return sweep(balloon, SWEEP_READ);
}

static int add_far_slot(struct balloon *balloon)
{
	uint64_t gpa = GUEST_RAM + ALIGN_UP(balloon->rig->ram.size, GIB) + GIB;
	uint64_t size = nr_threads * FAR_PAGES_PER_THREAD * host_page_size();
	int ret = memory_alloc(&balloon->far, BACKING_ANON, size);

	if (ret)
		return ret;
	ret = vm_add_slot(balloon->rig->vm, gpa, balloon->far.hva, size, 0);
	if (ret < 0)
		return ret;
	return 0;
}

/* A variant has a bit for each of the three choices. */
static struct balloon balloon_of(unsigned int variant)
{
	return (struct balloon){ .discard = (variant >> 2) & 1,
				 .place = (variant >> 1) & 1,
				 .page = variant & 1 };
}

static int run_case(struct rig *rig, unsigned int variant)
{
	struct balloon balloon = balloon_of(variant);
	int err = rig_set_counters(rig, retry_counter_names);

	if (err)
		return err;
	rig_begin_case(rig, "balloon");
	record_text("discard", discard_names[balloon.discard]);
	record_text("place", place_names[balloon.place]);
	record_text("page", page_names[balloon.page]);
	record_u64("threads", nr_threads);
	rig_end_case(rig);

	balloon.rig = rig;
	err = add_far_slot(&balloon);
	for (; !err && rig->repeat < options.nr_repeats; rig_end_repeat(rig))
		err = run_repeat(&balloon);
	if (!err)
		rig_finish(rig);
	memory_free(&balloon.far);
	return err;
}

static int run_balloon(void)
{
	uint64_t variants = 0;

	for (unsigned int variant = 0; variant < NR_VARIANTS; variant++) {
		struct balloon balloon = balloon_of(variant);

		if (is_chosen(discards, balloon.discard) &&
		    is_chosen(places, balloon.place) &&
		    is_chosen(pages, balloon.page))
			variants |= 1U << variant;
	}
	options.backings = 1U << BACKING_ANON;
	return rig_run_cases(&options, variants, run_case);
}

SCENARIO(balloon, "discard unused pages while the guest faults memory in",
	 option_table, run_balloon);
