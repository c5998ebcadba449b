// SPDX-License-Identifier: GPL-2.0-only
/*
 * A guest to point unstall top and wss at. It keeps reading the start of its
 * RAM, until standard input ends. A line there names what to do to it next, and
 * is answered with a progress record.
 */
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runner/harness/label.h"
#include "runner/harness/record.h"
#include "runner/harness/rig.h"
#include "runner/harness/scenario.h"
#include "runner/harness/watchdog.h"
#include "runner/host/ksm.h"
#include "runner/host/numa.h"
#include "runner/host/uffd.h"

/* How many pages a disturbance takes on between two sweeps. */
#define SLICE_PAGES 32

static struct rig_options options;
static uint64_t backing, hot_size, pause_ms;
static const char *name;

/* clang-format off */
static const struct opt option_table[] = {
	{ "name", OPT_TEXT, .text = &name, .help = "what unstall top calls it" },
	{ "backing", OPT_CHOICE, &backing, "anon", .help = "guest memory",
	  .choices = backing_names },
	{ "size", OPT_SIZE, &options.size, "16M", .help = "guest RAM",
	  .min = MIB },
	{ "hot", OPT_SIZE, &hot_size, "512K", .help = "the part that it reads",
	  .min = 64 * KIB },
	{ "pause", OPT_NUMBER, &pause_ms, "50",
	  .help = "milliseconds between sweeps", .max = 3600000 },
	{}
};
/* clang-format on */

struct guest {
	struct rig *rig;
	uint64_t round;
	int uffd;
};

/* The next slice of the part that the guest never reads. */
static char *cold_slice(const struct guest *guest)
{
	uint64_t slice = SLICE_PAGES * host_page_size();
	uint64_t nr_slices = (guest->rig->ram.size - hot_size) / slice;

	return guest->rig->ram.hva + hot_size +
	       guest->round % nr_slices * slice;
}

static int step_balloon(struct guest *guest)
{
	struct memory *ram = &guest->rig->ram;
	char *page = cold_slice(guest);
	int err;

	for (int i = 0; i < SLICE_PAGES; i++, page += host_page_size()) {
		*page = 1;
		err = memory_discard(ram, page - ram->hva, host_page_size());
		if (err)
			return err;
	}
	return 0;
}

static int step_snapshot(struct guest *guest)
{
	char *page = cold_slice(guest);
	int err;

	if (guest->uffd < 0)
		guest->uffd = uffd_open_for(&guest->rig->ram, 0);
	if (guest->uffd < 0)
		return guest->uffd;

	err = uffd_protect(guest->uffd, page, SLICE_PAGES * host_page_size());
	if (err)
		return err;
	for (int i = 0; i < SLICE_PAGES; i++, page += host_page_size()) {
		err = uffd_unprotect(guest->uffd, page, host_page_size());
		if (err)
			return err;
	}
	return 0;
}

/* Give ksmd, if it runs, another slice of equal pages. */
static int step_merge(struct guest *guest)
{
	struct memory *ram = &guest->rig->ram;

	if (guest->round == 0) {
		int err = ksm_offer(ram->hva, ram->size);

		if (err)
			return err;
	}
	memset(cold_slice(guest), 1, SLICE_PAGES * host_page_size());
	return 0;
}

/* Let NUMA balancing, if it is on, scan the RAM. */
static int step_balance(struct guest *guest)
{
	struct memory *ram = &guest->rig->ram;
	int err;

	if (guest->round > 0)
		return 0;
	err = numa_invite_scanner(ram->hva, ram->size);
	if (err)
		return fail_errno(-err, "cannot set the NUMA policy");
	return 0;
}

static int step_rest(struct guest *guest)
{
	struct memory *ram = &guest->rig->ram;

	if (!guest->round) {
		numa_drop_policy(ram->hva, ram->size);
		madvise(ram->hva, ram->size, MADV_UNMERGEABLE);
	}
	return 0;
}

static const struct action {
	const char *name;
	int (*step)(struct guest *guest);
} actions[] = {
	{ "rest", step_rest },	       { "balloon", step_balloon },
	{ "snapshot", step_snapshot }, { "merge", step_merge },
	{ "balance", step_balance },
};

/* Unbuffered, for poll() to see the next line. Sets NULL at the end of input. */
static int read_action(const struct action **action)
{
	char line[16] = "";

	*action = NULL;
	for (size_t len = 0; len + 1 < sizeof(line); len++) {
		if (read(STDIN_FILENO, &line[len], 1) != 1)
			return 0;
		if (line[len] == '\n') {
			line[len] = '\0';
			break;
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(actions); i++) {
		*action = &actions[i];
		if (!strcmp(line, actions[i].name))
			return 0;
	}
	return misuse("expected rest, balloon, snapshot, merge or balance");
}

static int serve(struct guest *guest)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };
	struct guest_cmd sweep = {
		.work = WORK_SWEEP,
		.flags = SWEEP_READ,
		.gpa = GUEST_RAM,
		.nr_pages = hot_size / host_page_size(),
		.expect = guest->rig->generation,
	};
	const struct action *action = actions;
	uint64_t nr_answers = 0;
	int err = 0;

	while (action) {
		vm_start(guest->rig->vm, &sweep);
		err = rig_wait(guest->rig);
		if (err)
			return err;
		err = action->step(guest);
		if (err)
			return err;
		if (guest->round == 0)
			record_progress(++nr_answers, 0);
		guest->round++;

		watchdog_expect(pause_ms);
		if (poll(&input, 1, (int)pause_ms) > 0) {
			err = read_action(&action);
			if (err)
				return err;
			guest->round = 0;
		}
	}
	return 0;
}

static int run_steady(void)
{
	struct guest guest = { .uffd = -1 };
	int err;

	if (hot_size % host_page_size() || hot_size > options.size ||
	    options.size - hot_size < SLICE_PAGES * host_page_size())
		return misuse(
			"--hot must be whole pages, and leave %d of --size",
			SLICE_PAGES);

	/* Until the action "balance". */
	numa_exempt_process();
	/* Leave the tracepoints to unstall top. */
	counters_set_tracing(TRACING_NEVER);
	/* The user may flip switches meanwhile, to see what that does. */
	label_waive();
	options.nr_vcpus = 1;
	err = rig_create(&guest.rig, &options, backing);
	if (err)
		return err;
	rig_begin_case(guest.rig, "steady");
	rig_end_case(guest.rig);

	err = rig_set_counters(guest.rig, (const char *const[]){ NULL });
	if (!err)
		err = rig_sweep(guest.rig, SWEEP_WRITE);
	if (!err)
		err = memory_verify(&guest.rig->ram);
	if (!err)
		err = serve(&guest);
	if (guest.uffd >= 0)
		close(guest.uffd);
	if (!err)
		rig_finish(guest.rig);
	rig_destroy(guest.rig);
	return err;
}

SCENARIO(steady, "keep a guest running, to try unstall top and wss on",
	 option_table, run_steady);
