// SPDX-License-Identifier: GPL-2.0-only
/*
 * The guest reads pages that are not in memory. On x86 a worker fetches them
 * for it, and must not ask for more than the read.
 */
#ifdef __x86_64__
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runner/harness/record.h"
#include "runner/harness/rig.h"
#include "runner/harness/scenario.h"
#include "runner/host/pagemap.h"
#include "runner/host/swap.h"
#include "runner/host/uffd.h"
#include "runner/vmm/arch.h"

#define POLL_MS 10
#define SWAP_OUT_TIMEOUT_NS (60 * NSEC_PER_SEC)

/* What a fault that asked for write access would break. */
enum state {
	STATE_SHARED,
	STATE_PROTECTED,
	STATE_MAPPED /* protected too, but in memory: only a write waits */
};

static const char *const state_names[] = { "shared", "protected", "mapped",
					   NULL };

static struct rig_options options;
static uint64_t states, loop_swap;

static const struct opt option_table[] = {
	{ "size", OPT_SIZE, &options.size, "4M", .help = "guest RAM",
	  .min = MIB },
	{ "repeats", OPT_NUMBER, &options.nr_repeats, "3",
	  .help = "times to measure each phase", .min = 1, .max = 1000000 },
	{ "pages", OPT_LIST, &states, "all",
	  .help = "shared with a child, or protected by userfaultfd, swapped or mapped",
	  .choices = state_names },
	{ "loop-swap", OPT_FLAG, &loop_swap,
	  .help = "swap to a loop device for this run: a RAM disk never waits" },
	{}
};

static const char *const counter_names[] = { "stage2_faults", "async_faults",
					     NULL };

static const struct access {
	const char *name;
	uint32_t flags;
} accesses[] = { { "read", SWEEP_READ }, { "write", SWEEP_WRITE } };

struct swapin {
	enum state state;
	struct rig *rig;
	pid_t child;
	int uffd;
	uint64_t nr_events;
};

static void read_page(const struct memory *ram, uint64_t page)
{
	(void)*(volatile char *)(ram->hva + page * ram->granule);
}

/*
 * A page stays in the swap cache after it has been written, and would come back
 * from there without waiting. Map it again: now clean, it is freed next time.
 */
static int swap_out(const struct memory *ram)
{
	uint64_t deadline = now_ns() + SWAP_OUT_TIMEOUT_NS, nr_left;
	unsigned char *resident = malloc(ram->nr_pages);
	int err = 0;

	if (!resident)
		return fail_errno(ENOMEM, "cannot swap guest memory out");
	do {
		err = memory_drain_lru_batches();
		if (err)
			break;
		if (madvise(ram->hva, ram->size, MADV_PAGEOUT) ||
		    mincore(ram->hva, ram->size, resident)) {
			err = fail_errno(errno, "cannot swap guest memory out");
			break;
		}
		nr_left = 0;
		for (uint64_t page = 0; page < ram->nr_pages; page++) {
			if (resident[page] & 1) {
				read_page(ram, page);
				nr_left++;
			}
		}
		if (nr_left && now_ns() > deadline)
			err = fail(ETIMEDOUT,
				   "%" PRIu64 " pages would not be swapped out",
				   nr_left);
	} while (!err && nr_left);
	free(resident);
	return err;
}

static int wait_for_child(const struct swapin *swapin)
{
	int status;

	if (waitpid(swapin->child, &status, WUNTRACED) < 0 ||
	    !WIFSTOPPED(status))
		return fail(ECHILD, "the child that shares the pages has died");
	return 0;
}

/* The child waits until it is continued, and then reads every page. */
static int share(struct swapin *swapin)
{
	const struct memory *ram = &swapin->rig->ram;
	int err = swap_out(ram);

	if (err)
		return err;
	swapin->child = fork();
	if (swapin->child < 0)
		return fail_errno(errno, "cannot fork");
	if (swapin->child)
		return wait_for_child(swapin);

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	raise(SIGSTOP);
	for (uint64_t page = 0; page < ram->nr_pages; page++)
		read_page(ram, page);
	raise(SIGSTOP);
	_exit(0);
}

static int count_copies(const struct swapin *swapin, uint64_t *nr_copies)
{
	const struct memory *ram = &swapin->rig->ram;
	uint64_t nr_shared = 0;
	int err;

	kill(swapin->child, SIGCONT);
	err = wait_for_child(swapin);
	if (!err)
		err = pagemap_count_shared(ram->hva, ram->nr_pages, &nr_shared);
	*nr_copies = ram->nr_pages - nr_shared;
	return err;
}

static int protect(struct swapin *swapin)
{
	const struct memory *ram = &swapin->rig->ram;
	int err;

	if (swapin->state == STATE_MAPPED) {
		err = rig_sweep(swapin->rig, SWEEP_READ);
		if (err)
			return err;
	}
	swapin->uffd = uffd_open(0);
	if (swapin->uffd < 0)
		return swapin->uffd;
	err = uffd_register(swapin->uffd, ram->hva, ram->size);
	if (err)
		return err;
	err = uffd_protect(swapin->uffd, ram->hva, ram->size);
	if (err)
		return err;

	if (swapin->state == STATE_MAPPED)
		return 0;
	return swap_out(ram);
}

static int serve_events(struct swapin *swapin)
{
	while (vm_is_busy(swapin->rig->vm)) {
		char *hva;
		int ret = uffd_next_fault(swapin->uffd, POLL_MS, &hva);

		if (ret > 0) {
			swapin->nr_events++;
			ret = uffd_unprotect(swapin->uffd, hva,
					     host_page_size());
		}
		if (ret)
			return ret;
	}
	return 0;
}

static int sample_access(struct swapin *swapin, const struct access *access)
{
	struct rig *rig = swapin->rig;
	double nr_pages = (double)rig->ram.nr_pages;
	bool shared = swapin->state == STATE_SHARED;
	uint64_t nr_copies = 0;
	struct phase phase;
	int err;

	phase_begin(rig, &phase, access->name);
	rig_start_sweep(rig, access->flags);
	if (!shared) {
		err = serve_events(swapin);
		if (err)
			return err;
	}
	err = rig_wait(rig);
	if (err)
		return err;
	phase_end(&phase);
	if (shared) {
		err = count_copies(swapin, &nr_copies);
		if (err)
			return err;
	}

	record_begin_sample(phase.name, rig->repeat);
	record_number("async_faults_per_page",
		      counts_get(&phase.counts, "async_faults") / nr_pages);
	if (shared)
		record_number("copies_per_page", (double)nr_copies / nr_pages);
	else
		record_number("events_per_page",
			      (double)swapin->nr_events / nr_pages);
	rig_record_counts(rig, &phase);
	record_end();
	return rig_sweep(rig, SWEEP_READ);
}

static int run_access(struct rig *rig, enum state state,
		      const struct access *access)
{
	struct swapin swapin = { .state = state, .rig = rig, .uffd = -1 };
	int err = memory_reset(&rig->ram);

	if (err)
		return err;
	rig_host_write(rig);
	if (state == STATE_SHARED)
		err = share(&swapin);
	else
		err = protect(&swapin);
	if (!err)
		err = sample_access(&swapin, access);

	if (swapin.uffd >= 0)
		close(swapin.uffd);
	if (swapin.child > 0) {
		kill(swapin.child, SIGKILL);
		waitpid(swapin.child, NULL, 0);
	}
	return err;
}

static int run_case(struct rig *rig, unsigned int state)
{
	int err = rig_set_counters(rig, counter_names);

	if (err)
		return err;
	rig_begin_case(rig, "swapin");
	record_text("pages", state_names[state]);
	rig_end_case(rig);
	record_source("async_faults_per_page",
		      counters_how(rig->counters, "async_faults"));

	for (; rig->repeat < options.nr_repeats; rig_end_repeat(rig)) {
		for (size_t i = 0; i < ARRAY_SIZE(accesses); i++) {
			err = run_access(rig, state, &accesses[i]);
			if (err)
				return err;
		}
	}
	rig_finish(rig);
	return 0;
}

static int prepare_swap(void)
{
	int err;

	/* Swap slots are freed late, and the loop device's pages are in memory. */
	if (loop_swap) {
		err = memory_check_available(5 * options.size);
		if (err)
			return err;
		return loop_swap_on(4 * options.size);
	}
	if (swap_free_bytes() >= options.size)
		return 0;
	fail(ENOSPC, "there is too little free swap for --size");
	hint("add swap, or pass --loop-swap");
	return -ENOSPC;
}

static int run_swapin(void)
{
	int err;

	options.backings = 1U << BACKING_ANON;
	options.nr_vcpus = 1;
	/* KVM faults asynchronously only if it could deliver an interrupt. */
	options.prepare_vm = vm_create_local_apic;

	/* Without read-ahead, every page has to be waited for. */
	err = prepare_swap();
	if (err)
		return err;
	err = swap_stop_readahead();
	if (err)
		return err;
	return rig_run_cases(&options, states, run_case);
}

HOST_WIDE_SCENARIO(swapin,
		   "read swapped pages through asynchronous page faults",
		   option_table, run_swapin, HOST_SWAP);
#endif
