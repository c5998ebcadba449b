// SPDX-License-Identifier: GPL-2.0-only
/*
 * Small VMs, a process each, chase pointers through more memory than their one
 * cgroup may hold. All do the same work; the figure is how fast the fleet does.
 */
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "guest/chase.h"
#include "runner/backing.h"
#include "runner/cgroup.h"
#include "runner/options.h"
#include "runner/record.h"
#include "runner/scenario.h"
#include "runner/vmm/vm.h"

#define MAX_VMS 64

/* A quarter of the pages are hot: they hold this many links, the others one. */
#define HOT_LINKS 16

static uint64_t nr_vms, size, percent, nr_laps, nr_repeats;

static const struct opt option_table[] = {
	{ "vms", OPT_NUMBER, &nr_vms, "16", .help = "VMs, of one vCPU each",
	  .min = 1, .max = MAX_VMS },
	{ "size", OPT_SIZE, &size, "8M", .help = "RAM of each VM", .min = MIB,
	  .max = 16 * GIB },
	{ "resident", OPT_NUMBER, &percent, "75",
	  .help = "percent of all guest RAM that fits under the limit",
	  .min = 30, .max = 100 },
	{ "laps", OPT_NUMBER, &nr_laps, "4",
	  .help = "times that each guest follows its chain", .min = 1,
	  .max = 1000000 },
	{ "repeats", OPT_NUMBER, &nr_repeats, "5",
	  .help = "fleets to start, one after another", .min = 1,
	  .max = 1000000 },
	{}
};

/* In memory that the children share. */
struct report {
	uint64_t hops;
	uint64_t wrong_bytes;
	uint64_t end_ns;
};

/* Each is a pipe that carries nothing: closing its last writer is the event. */
enum barrier {
	ALL_READY,
	GO,
	ALL_DONE,
	LEAVE,
	NR_BARRIERS
};

struct fleet {
	int pipes[NR_BARRIERS][2];
	pid_t pids[MAX_VMS];
	unsigned int nr_started;
	struct report *reports;
};

static void close_end(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

static void barrier_signal(struct fleet *fleet, enum barrier barrier)
{
	close_end(&fleet->pipes[barrier][1]);
}

static void barrier_wait(struct fleet *fleet, enum barrier barrier)
{
	char byte;

	barrier_signal(fleet, barrier);
	while (read(fleet->pipes[barrier][0], &byte, 1) < 0 && errno == EINTR)
		;
}

/* Join the links in one random cycle, which passes through GUEST_RAM. */
static int build_chain(const struct backing *ram, uint64_t seed,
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

/* The process's exit frees everything. */
static int run_member(struct fleet *fleet, struct report *report, uint64_t seed)
{
	struct guest_cmd cmd = { .work = WORK_CHASE, .gpa = GUEST_RAM };
	struct backing ram;
	struct vm *vm;
	int ret = cgroup_enter() ?: backing_alloc(&ram, BACKING_ANON, size);

	if (!ret)
		ret = build_chain(&ram, seed, &cmd.arg[0]) ?: vm_create(&vm, 1);
	if (!ret)
		ret = vm_add_slot(vm, GUEST_RAM, ram.hva, ram.size, 0);
	if (ret < 0)
		return ret;

	/* One lap with no limit maps it all. */
	ret = vm_run(vm, &cmd, NULL);
	if (ret)
		return ret;
	barrier_signal(fleet, ALL_READY);
	barrier_wait(fleet, GO);

	cmd.arg[0] *= nr_laps;
	ret = vm_run(vm, &cmd, NULL);
	report->end_ns = now_ns();
	report->hops = vm->vcpus[0].ctl->result.accesses;
	report->wrong_bytes = vm->vcpus[0].ctl->result.wrong_bytes;

	/* Leaving early would lift the pressure from the others. */
	barrier_signal(fleet, ALL_DONE);
	barrier_wait(fleet, LEAVE);
	return ret;
}

static int start_member(struct fleet *fleet, uint64_t repeat)
{
	unsigned int index = fleet->nr_started;
	pid_t parent = getpid(), pid = fork();

	if (pid < 0)
		return fail_errno(errno, "cannot start VM %u", index);
	if (pid) {
		fleet->pids[fleet->nr_started++] = pid;
		return 0;
	}

	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent)
		_exit(1);
	barrier_signal(fleet, GO);
	barrier_signal(fleet, LEAVE);
	_exit(!!run_member(fleet, &fleet->reports[index],
			   repeat * MAX_VMS + index));
}

/* If @err, the members are not needed any more. */
static int reap_members(struct fleet *fleet, int err)
{
	for (unsigned int i = 0; err && i < fleet->nr_started; i++)
		kill(fleet->pids[i], SIGKILL);
	for (int i = 0; i < NR_BARRIERS; i++) {
		close_end(&fleet->pipes[i][0]);
		close_end(&fleet->pipes[i][1]);
	}
	for (unsigned int i = 0; i < fleet->nr_started; i++) {
		int status = 0;

		waitpid(fleet->pids[i], &status, 0);
		if (status && !err)
			err = fail(EIO, "VM %u %s", i,
				   WIFSIGNALED(status) ? "was killed" :
							 "failed");
	}
	return err;
}

/* What the VMs need besides their RAM comes on top. */
static int set_limit(void)
{
	uint64_t usage, excess = nr_vms * size * (100 - percent) / 100;
	int err = cgroup_get("memory.current", &usage);

	if (!err && usage < nr_vms * size)
		return fail(EIO, "not every VM has filled its memory");
	return err ?: cgroup_set("memory.max", usage - excess);
}

static void print_sample(const struct fleet *fleet, uint64_t repeat,
			 uint64_t start_ns, double nr_refaults)
{
	uint64_t hops = 0, wrong_bytes = 0, end_ns = 0;

	for (unsigned int i = 0; i < nr_vms; i++) {
		hops += fleet->reports[i].hops;
		wrong_bytes += fleet->reports[i].wrong_bytes;
		if (fleet->reports[i].end_ns > end_ns)
			end_ns = fleet->reports[i].end_ns;
	}
	record_begin_sample("chase", repeat);
	record_number("accesses_per_s", (double)hops * NSEC_PER_SEC /
						(double)(end_ns - start_ns));
	record_number("refaults_per_access", nr_refaults / (double)hops);
	record_u64("wrong_bytes", wrong_bytes);
	record_end();
	record_check("guest_data", !wrong_bytes, "%" PRIu64 " wrong bytes",
		     wrong_bytes);
}

static int run_repeat(struct report *reports, uint64_t repeat)
{
	struct fleet fleet = { .reports = reports };
	double nr_refaults = NAN;
	uint64_t start_ns = 0;
	int err = cgroup_create();

	for (int i = 0; i < NR_BARRIERS; i++) {
		fleet.pipes[i][0] = fleet.pipes[i][1] = -1;
		if (!err && pipe(fleet.pipes[i]))
			err = fail_errno(errno, "cannot create a pipe");
	}
	while (!err && fleet.nr_started < nr_vms)
		err = start_member(&fleet, repeat);
	if (!err) {
		barrier_wait(&fleet, ALL_READY);
		err = set_limit();
	}
	if (!err) {
		start_ns = now_ns();
		barrier_signal(&fleet, GO);
		barrier_wait(&fleet, ALL_DONE);
		nr_refaults = cgroup_stat("workingset_refault_anon");
	}
	err = reap_members(&fleet, err);
	if (!err)
		print_sample(&fleet, repeat, start_ns, nr_refaults);
	cgroup_destroy();
	return err;
}

static int run_fleet(void)
{
	size_t reports_size = MAX_VMS * sizeof(struct report);
	struct report *reports;
	int err = memory_check_available(nr_vms * size) ?:
			  swap_check_available(nr_vms * size);

	if (err)
		return err;
	reports = mmap(NULL, reports_size, PROT_READ | PROT_WRITE,
		       MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	if (reports == MAP_FAILED)
		return fail_errno(errno, "cannot set up the scenario");

	record_begin_case("fleet");
	record_text("backing", backing_names[BACKING_ANON]);
	record_u64("vms", nr_vms);
	record_u64("size", size);
	record_u64("resident", percent);
	record_u64("laps", nr_laps);
	record_end();

	for (uint64_t repeat = 0; !err && repeat < nr_repeats; repeat++) {
		err = run_repeat(reports, repeat);
		record_progress(repeat + 1, nr_repeats);
	}
	munmap(reports, reports_size);
	return err;
}

SCENARIO(fleet, "small VMs chase pointers under one memory limit", option_table,
	 run_fleet);
