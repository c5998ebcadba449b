// SPDX-License-Identifier: GPL-2.0-only
/*
 * Small VMs, a process each, chase pointers through more memory than their one
 * cgroup may hold. All do the same work; the figure is how fast the fleet does.
 */
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runner/guest/chase.h"
#include "runner/harness/options.h"
#include "runner/harness/record.h"
#include "runner/harness/scenario.h"
#include "runner/harness/watchdog.h"
#include "runner/host/cgroup.h"
#include "runner/host/memory.h"
#include "runner/host/swap.h"
#include "runner/measure/counters.h"
#include "runner/vmm/vm.h"

#define MAX_VMS 64

/* A quarter of the pages are hot: they hold this many links, the others one. */
#define HOT_LINKS 16

/*
 * The VMs wait for each other this often. With fewer CPUs than VMs they would
 * otherwise run one after another, each with the memory to itself.
 */
#define TURNS_PER_LAP 8

static uint64_t nr_vms, size, percent, nr_laps, nr_repeats;

static const struct opt option_table[] = {
	{ "vms", OPT_NUMBER, &nr_vms, "16", .help = "VMs, of one vCPU each",
	  .min = 1, .max = MAX_VMS },
	{ "size", OPT_SIZE, &size, "8M", .help = "RAM of each VM", .min = MIB,
	  .max = 16 * GIB },
	{ "resident", OPT_NUMBER, &percent, "75",
	  .help = "percent of all guest RAM that fits under the limit",
	  .min = 30, .max = 100 },
	{ "laps", OPT_NUMBER, &nr_laps, "3",
	  .help = "times that each guest follows its chain", .min = 1,
	  .max = 1000000 },
	{ "repeats", OPT_NUMBER, &nr_repeats, "5",
	  .help = "fleets to start, one after another", .min = 1,
	  .max = 1000000 },
	{}
};

static const char *const counter_names[] = { "exits", "tlb_flushes", NULL };

/* In memory that the members share. */
struct fleet {
	pthread_barrier_t barrier;
	uint64_t start_ns, end_ns;
	double nr_refaults, nr_evicted;
	double nr_exits[MAX_VMS], nr_flushes[MAX_VMS];
	atomic_uint_fast64_t nr_hops, wrong_bytes;
};

/* Join the links in one random cycle, which passes through GUEST_RAM. */
static int build_chain(const struct memory *ram, uint64_t seed,
		       uint64_t *nr_links)
{
	uint64_t *offsets = calloc(ram->nr_pages * HOT_LINKS, sizeof(*offsets));
	uint64_t nr = 0, page_size = host_page_size();

	if (!offsets)
		return fail_errno(ENOMEM, "cannot build the chain");
	for (uint64_t page = 0; page < ram->nr_pages; page++) {
		int nr_here = page < ram->nr_pages / 4 ? HOT_LINKS : 1;

		for (int i = 0; i < nr_here; i++) {
			uint64_t other = mix64(mix64(seed) + nr) % (nr + 1);

			offsets[nr++] = offsets[other];
			offsets[other] =
				page * page_size + i * (page_size / HOT_LINKS);
		}
	}
	for (uint64_t i = 0; i < nr; i++) {
		struct chase_link *link = (void *)(ram->hva + offsets[i]);

		link->next = GUEST_RAM + offsets[(i + 1) % nr];
		link->seal = chase_seal(GUEST_RAM + offsets[i], link->next);
	}
	free(offsets);
	*nr_links = nr;
	return 0;
}

/* Wait for all members. Returns true to exactly one of them. */
static bool meet(struct fleet *fleet)
{
	return pthread_barrier_wait(&fleet->barrier) != 0;
}

/* Start from the present usage, so that the VMs' overhead is allowed for. */
static int set_limit(void)
{
	uint64_t usage, excess = nr_vms * size * (100 - percent) / 100;
	int err = cgroup_get("memory.current", &usage);

	if (err)
		return err;
	if (usage < nr_vms * size)
		return fail(ENOMEM,
			    "the VMs do not fit in memory to begin with");
	return cgroup_set("memory.max", usage - excess);
}

static int take_turns(struct fleet *fleet, struct vm *vm, uint64_t nr_links)
{
	const struct guest_result *result = &vm->vcpus[0].ctl->result;
	struct guest_cmd cmd = { .work = WORK_CHASE,
				 .gpa = GUEST_RAM,
				 .arg = { nr_links / TURNS_PER_LAP } };

	for (uint64_t turn = 0; turn < nr_laps * TURNS_PER_LAP; turn++) {
		int err = vm_run(vm, &cmd, NULL);

		if (err)
			return err;
		cmd.gpa = result->value;
		fleet->nr_hops += result->accesses;
		fleet->wrong_bytes += result->wrong_bytes;
		if (meet(fleet))
			fleet->end_ns = now_ns();
	}
	return 0;
}

static int measure_member(struct fleet *fleet, unsigned int member,
			  struct vm *vm, uint64_t nr_links)
{
	struct counters *counters;
	struct counts counts;
	int err;

	/* The counts are taken beside a time, which a probe would add to. */
	counters_set_tracing(TRACING_NEVER);
	err = counters_open(&counters, vm, counter_names);
	if (err)
		return err;
	counters_read(counters, &counts);

	if (meet(fleet)) {
		err = set_limit();
		if (err)
			return err;
		fleet->start_ns = now_ns();
	}
	meet(fleet);
	err = take_turns(fleet, vm, nr_links);
	if (err)
		return err;
	if (meet(fleet)) {
		fleet->nr_refaults = cgroup_stat("workingset_refault_anon");
		fleet->nr_evicted = cgroup_stat("pgsteal");
	}

	counts_since(&counts);
	fleet->nr_exits[member] = counts_get(&counts, "exits");
	fleet->nr_flushes[member] = counts_get(&counts, "tlb_flushes");
	return 0;
}

/* The process's exit frees everything. */
static int run_member(struct fleet *fleet, uint64_t repeat, unsigned int member)
{
	uint64_t seed = repeat * MAX_VMS + member;
	struct guest_cmd lap = { .work = WORK_CHASE, .gpa = GUEST_RAM };
	struct memory ram;
	struct vm *vm;
	int ret;

	ret = cgroup_enter();
	if (ret)
		return ret;
	ret = memory_alloc(&ram, BACKING_ANON, size);
	if (ret)
		return ret;
	ret = build_chain(&ram, seed, &lap.arg[0]);
	if (ret)
		return ret;
	ret = vm_create(&vm, 1);
	if (ret)
		return ret;
	ret = vm_add_slot(vm, GUEST_RAM, ram.hva, ram.size, 0);
	if (ret < 0)
		return ret;

	/* One lap with no limit maps it all. */
	ret = vm_run(vm, &lap, NULL);
	if (ret)
		return ret;
	return measure_member(fleet, member, vm, lap.arg[0]);
}

static pid_t start_member(struct fleet *fleet, uint64_t repeat,
			  unsigned int member)
{
	pid_t parent = getpid(), pid = fork();

	if (pid < 0)
		return fail_errno(errno, "cannot start a VM");
	if (pid > 0)
		return pid;

	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent)
		_exit(STATUS_FAILED);
	if (run_member(fleet, repeat, member))
		_exit(STATUS_FAILED);
	_exit(STATUS_OK);
}

/* After a failure the rest would wait for ever, so they are killed. */
static int reap_members(pid_t *pids, unsigned int nr, int err)
{
	for (unsigned int left = nr; left; left--) {
		int status;
		pid_t pid;

		for (unsigned int i = 0; err && i < nr; i++) {
			if (pids[i])
				kill(pids[i], SIGKILL);
		}
		pid = wait(&status);
		if (pid < 0) {
			if (err)
				return err;
			return fail_errno(errno, "cannot wait for a VM");
		}
		for (unsigned int i = 0; i < nr; i++) {
			if (pids[i] == pid)
				pids[i] = 0;
		}
		if (err || !status)
			continue;
		if (WIFSIGNALED(status))
			err = fail(EIO, "a VM was killed");
		else
			err = fail(EIO, "a VM failed");
	}
	return err;
}

static double per_evicted_page(const struct fleet *fleet, const double *counts)
{
	double sum = 0;

	for (unsigned int i = 0; i < nr_vms; i++)
		sum += counts[i];
	return sum / fleet->nr_evicted;
}

static void print_sample(const struct fleet *fleet, uint64_t repeat)
{
	double hops = (double)fleet->nr_hops;
	uint64_t wrong_bytes = fleet->wrong_bytes;

	record_begin_sample("chase", repeat);
	record_number("accesses_per_s",
		      hops * NSEC_PER_SEC /
			      (double)(fleet->end_ns - fleet->start_ns));
	record_number("refaults_per_access", fleet->nr_refaults / hops);
	record_number("exits_per_evicted_page",
		      per_evicted_page(fleet, fleet->nr_exits));
	record_number("tlb_flushes_per_evicted_page",
		      per_evicted_page(fleet, fleet->nr_flushes));
	record_u64("wrong_bytes", wrong_bytes);
	record_end();
	record_check("guest_data", !wrong_bytes, "%" PRIu64 " wrong bytes",
		     wrong_bytes);
}

static int run_repeat(struct fleet *fleet, uint64_t repeat)
{
	pthread_barrierattr_t shared;
	unsigned int nr_started = 0;
	pid_t pids[MAX_VMS];
	int err = cgroup_create();

	*fleet = (struct fleet){ .nr_refaults = NAN };
	pthread_barrierattr_init(&shared);
	pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
	pthread_barrier_init(&fleet->barrier, &shared, nr_vms);

	while (!err && nr_started < nr_vms) {
		pid_t pid = start_member(fleet, repeat, nr_started);

		if (pid > 0)
			pids[nr_started++] = pid;
		else
			err = pid;
	}
	err = reap_members(pids, nr_started, err);
	if (!err)
		print_sample(fleet, repeat);
	cgroup_destroy();
	return err;
}

static int run_fleet(void)
{
	struct fleet *fleet;
	int err;

	err = memory_check_available(nr_vms * size);
	if (err)
		return err;
	err = swap_check_available(nr_vms * size);
	if (err)
		return err;
	watchdog_allow_for(nr_vms * size);
	fleet = mmap(NULL, sizeof(*fleet), PROT_READ | PROT_WRITE,
		     MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	if (fleet == MAP_FAILED)
		return fail_errno(errno, "cannot set up the scenario");

	record_begin_case("fleet");
	record_text("backing", backing_names[BACKING_ANON]);
	record_u64("vms", nr_vms);
	record_u64("size", size);
	record_u64("resident", percent);
	record_u64("laps", nr_laps);
	record_end();

	for (uint64_t repeat = 0; !err && repeat < nr_repeats; repeat++) {
		err = run_repeat(fleet, repeat);
		record_progress(repeat + 1, nr_repeats);
	}
	munmap(fleet, sizeof(*fleet));
	return err;
}

SCENARIO(fleet, "run many small VMs under one memory limit", option_table,
	 run_fleet);
