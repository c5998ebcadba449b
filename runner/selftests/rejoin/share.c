// SPDX-License-Identifier: GPL-2.0-only
/*
 * How much of a guest is mapped huge again once a snapshot has split all of its
 * huge pages. The guest keeps writing while they come back.
 */
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "runner/harness/record.h"
#include "runner/harness/scenario.h"
#include "runner/host/uffd.h"
#include "runner/measure/debugfs.h"
#include "runner/selftests/rejoin/steps.h"

enum ending {
	END_UNREGISTER, /* as QEMU: release each page, unregister and close */
	END_CLOSE, /* close while most pages are still protected */
	END_RELEASE, /* release each page, and stay registered */
};

static const char *const ending_names[] = {
	[END_UNREGISTER] = "unregister",
	[END_CLOSE] = "close",
	[END_RELEASE] = "release",
	NULL,
};

static const char *const store_names[] = {
	[STORE_ANON] = "anon",
	[STORE_MEMFD] = "memfd",
	NULL,
};

static const char *const counter_names[] = { "pages_2m", "inval_collapse",
					     NULL };

static struct rig_options options = {
	.backings = 1 << BACKING_THP,
	.counters = counter_names,
};
static uint64_t endings, store, wait_ms;

static const struct opt option_table[] = {
	RIG_SIZE_OPTIONS(&options),
	{ "end", OPT_LIST, &endings, "unregister",
	  .help = "how the snapshot ends", .choices = ending_names },
	{ "store", OPT_CHOICE, &store, "anon",
	  .help = "what holds the huge pages", .choices = store_names },
	{ "wait", OPT_NUMBER, &wait_ms, "3000", .max = 3600000,
	  .help = "milliseconds to wait for them, at most" },
	{}
};

struct round {
	struct rig *rig;
	enum ending ending;
	int uffd;
	uint64_t *frames;
	double leaves; /* of the second stage, before the snapshot */
};

/* NAN without the checker. */
static double count_leaves(const struct vm *vm)
{
	struct checker_counts first, second;

	if (!checker_covers(vm) || checker_sweep(vm, &first) ||
	    checker_sweep(vm, &second))
		return NAN;
	return (double)(second.checked - first.checked);
}

/*
 * Only x86 counts its huge entries. Elsewhere each that is missing shows as a
 * table of small leaves, since the guest has touched every page. And a second
 * stage has no huge entry where the host has none.
 */
static double huge_share(const struct round *round, uint64_t host_bytes)
{
	const struct rig *rig = round->rig;
	double huge_size = (double)host_huge_page_size();
	double all = (double)rig->ram.size / huge_size;
	double per_table = huge_size / (double)host_page_size();
	double huge, added;
	struct counts now;

	counters_read(rig->counters, &now);
	huge = counts_get(&now, "pages_2m");
	if (!isnan(huge))
		return huge / all;

	added = count_leaves(rig->vm) - round->leaves;
	if (!isnan(added))
		return 1 - rint(added / (per_table - 1)) / all;
	return host_bytes ? NAN : 0;
}

static int sample(const struct round *round, struct phase *phase)
{
	struct rig *rig = round->rig;
	uint64_t host_bytes;
	double moved;
	int err;

	phase_end(phase);
	err = count_huge_bytes(rig->ram.hva, rig->ram.size, &host_bytes);
	if (err)
		return err;
	err = count_moved(&rig->ram, round->frames, &moved);
	if (err)
		return err;

	record_begin_sample(phase->name, rig->repeat);
	record_number("huge_share", huge_share(round, host_bytes));
	record_number("host_huge_share",
		      (double)host_bytes / (double)rig->ram.size);
	record_number("pages_copied", moved);
	record_number("inval_collapse",
		      counts_get(&phase->counts, "inval_collapse"));
	record_end();
	return 0;
}

static void close_uffd(struct round *round)
{
	if (round->uffd >= 0)
		close(round->uffd);
	round->uffd = -1;
}

static int end_snapshot(struct round *round)
{
	const struct memory *ram = &round->rig->ram;
	int err;

	if (round->ending == END_CLOSE)
		err = release_every(round->uffd, ram, host_huge_page_size());
	else
		err = release_every(round->uffd, ram, host_page_size());
	if (!err && round->ending == END_UNREGISTER)
		err = unregister_ram(round->uffd, ram);
	if (err || round->ending != END_RELEASE)
		close_uffd(round);
	return err;
}

static int take_snapshot(struct round *round)
{
	struct rig *rig = round->rig;
	int err, guest_err;

	round->uffd = uffd_open_for(&rig->ram, 0);
	if (round->uffd < 0)
		return round->uffd;
	err = uffd_protect(round->uffd, rig->ram.hva, rig->ram.size);
	if (err)
		return err;

	rig_start_sweep(rig, SWEEP_READ | SWEEP_WRITE | SWEEP_LOOP);
	err = end_snapshot(round);
	if (!err)
		err = await_huge(rig->ram.hva, rig->ram.size, wait_ms);
	vm_stop(rig->vm);
	guest_err = rig_wait(rig);
	if (err)
		return err;
	return guest_err;
}

static int run_round(struct round *round)
{
	struct rig *rig = round->rig;
	struct phase phase;
	int err;

	err = memory_reset(&rig->ram);
	if (err)
		return err;
	err = populate_huge(rig);
	if (err)
		return err;
	err = read_frames(&rig->ram, &round->frames);
	if (err)
		return err;
	round->leaves = count_leaves(rig->vm);

	phase_begin(rig, &phase, "after");
	err = take_snapshot(round);
	if (err)
		return err;
	err = rig_sweep(rig, SWEEP_READ | SWEEP_WRITE | SWEEP_BODY);
	if (err)
		return err;
	return sample(round, &phase);
}

static int run_case(struct rig *rig, unsigned int ending)
{
	struct memory_kind memfd = { STORE_MEMFD, PAGES_THP, .shared = true };
	int err;

	if (store == STORE_MEMFD) {
		err = memory_attach_file(&rig->ram, memfd, NULL);
		if (err)
			return err;
	}
	rig_begin_case(rig, "rejoin");
	record_text("store", store_names[store]);
	record_text("end", ending_names[ending]);
	rig_end_case(rig);

	for (; rig->repeat < options.nr_repeats; rig_end_repeat(rig)) {
		struct round round = { rig, ending, .uffd = -1 };

		err = run_round(&round);
		close_uffd(&round);
		free(round.frames);
		if (err)
			return err;
	}
	rig_finish(rig);
	return 0;
}

static int run_rejoin(void)
{
	return rig_run_cases(&options, endings, run_case);
}

SCENARIO(rejoin, "see how much of a guest is mapped huge after a snapshot",
	 option_table, run_rejoin);
