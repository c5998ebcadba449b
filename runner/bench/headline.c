// SPDX-License-Identifier: GPL-2.0-only
/*
 * The scenario "all": the benchmarks behind the headline table, in one run.
 * cli/results/headline.c takes the table's rows from these parts, by name.
 *
 * It is meant for hosts in service, so no part may be host-wide.
 */
#include "runner/bench/headline.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "runner/harness/record.h"
#include "runner/harness/rig.h"
#include "runner/harness/scenario.h"
#include "runner/host/knob.h"
#include "runner/host/swap.h"
#include "runner/host/uffd.h"

#define CGROUP_ROOT "/sys/fs/cgroup"
#define SWAPPINESS "/proc/sys/vm/swappiness"
#define FILE_DIR "/tmp"
#define NR_OWN_ARGS 2

/* A part takes at most this share of the memory, swap or disk that is free. */
#define HEADROOM 2

struct part {
	const char *name;
	const char *scenario;
	char *args[NR_OWN_ARGS];
	unsigned int nr_copies; /* of guest RAM that it holds at once */
	/* Optional. Returns NULL, or what the host lacks. */
	const char *(*find_lack)(void);
	/* Its times are taken where counting might need probes. */
	bool untraced;
};

static struct rig_options options;
static uint64_t limit_seconds;

static const struct opt option_table[] = {
	RIG_SIZE_OPTIONS(&options),
	{ "limit", OPT_NUMBER, &limit_seconds, "200", .min = 1, .max = 1000000,
	  .help = "seconds, to keep within which a slow host repeats less" },
	{}
};

static const struct part *running;
static uint64_t deadline_ns;

void headline_record_part(void)
{
	if (running)
		record_text("part", running->name);
}

bool headline_may_repeat(uint64_t nr_done, uint64_t nr_wanted)
{
	if (nr_done >= nr_wanted)
		return false;
	if (!running || !nr_done || now_ns() < deadline_ns)
		return true;
	notice("%s had time for %" PRIu64 " of %" PRIu64
	       " repeats; --limit allows more",
	       running->name, nr_done, nr_wanted);
	return false;
}

static bool may_use_uffd(void)
{
	void *page = mmap(NULL, host_page_size(), PROT_READ,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int fd;

	if (page == MAP_FAILED)
		return false;
	fd = uffd_open_missing(page, host_page_size());
	if (fd >= 0)
		close(fd);
	munmap(page, host_page_size());
	return fd >= 0;
}

static const char *lack_for_snapshot(void)
{
	if (!uffd_supported(0))
		return "this kernel has no write protection by userfaultfd";
	if (!may_use_uffd())
		return "userfaultfd needs root, or access to /dev/userfaultfd";
	return NULL;
}

static const char *lack_for_file(void)
{
	int fd = open(FILE_DIR, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	struct statvfs fs;

	if (fd < 0)
		return "no temporary file can be made in " FILE_DIR;
	close(fd);
	if (statvfs(FILE_DIR, &fs) ||
	    fs.f_bavail * fs.f_frsize / HEADROOM < options.size)
		return "too little space is free in " FILE_DIR;
	return NULL;
}

static const char *lack_for_reclaim(void)
{
	uint64_t swappiness;

	if (!swap_total_bytes())
		return "this host has no swap";
	if (swap_free_bytes() / HEADROOM < options.size)
		return "too little swap is free";
	if (!knob_read_u64(SWAPPINESS, &swappiness) && !swappiness)
		return "with vm.swappiness at 0, a cgroup's limit swaps nothing out";
	if (!knob_contains(CGROUP_ROOT "/cgroup.subtree_control", "memory"))
		return "the memory controller of cgroup v2 is not on";
	if (geteuid() || access(CGROUP_ROOT, W_OK))
		return "creating a cgroup needs root, and a writable " CGROUP_ROOT;
	return NULL;
}

/* The untraced parts come last, since tracing is not turned on again. */
/* clang-format off */
static const struct part parts[] = {
	{ "reader", "snapshot", { "--access=read", "--parts=release" },
	  .nr_copies = 1, lack_for_snapshot },
	{ "writer", "snapshot", { "--access=write", "--parts=release,live" },
	  .nr_copies = 1, lack_for_snapshot },
	{ "restore", "restore", { "--source=anon", "--stride=1" },
	  .nr_copies = 2 },
	{ "restore_sparse", "restore", { "--source=anon", "--stride=32" },
	  .nr_copies = 2 },
	{ "restore_file", "restore", { "--source=file", "--dir=" FILE_DIR },
	  .nr_copies = 3, lack_for_file },
	{ "reclaim", "reclaim", { "--hot=scattered", "--evict=40" },
	  .nr_copies = 1, lack_for_reclaim },
	{ "reader_timed", "snapshot", { "--access=read", "--parts=release" },
	  .nr_copies = 1, lack_for_snapshot, .untraced = true },
	{ "writer_timed", "snapshot", { "--access=write", "--parts=live" },
	  .nr_copies = 1, lack_for_snapshot, .untraced = true },
};
/* clang-format on */

static const char *find_lack(const struct part *part)
{
	uint64_t spare = meminfo_or_zero("MemAvailable") / HEADROOM;

	if (spare / part->nr_copies < options.size)
		return "too little memory is free";
	if (part->find_lack)
		return part->find_lack();
	return NULL;
}

static int run_part(const struct part *part)
{
	const struct scenario *scenario = scenario_find(part->scenario);
	const struct opt *tables[] = { scenario->options, NULL };
	char size[32], vcpus[32], repeats[32];
	char *args[] = { part->args[0], part->args[1], size, vcpus, repeats };
	int err;

	snprintf(size, sizeof(size), "--size=%" PRIu64, options.size);
	snprintf(vcpus, sizeof(vcpus), "--vcpus=%" PRIu64, options.nr_vcpus);
	snprintf(repeats, sizeof(repeats), "--repeats=%" PRIu64,
		 options.nr_repeats);
	err = options_parse(tables, ARRAY_SIZE(args), args);
	if (err)
		return err;

	if (part->untraced)
		counters_set_tracing(TRACING_NEVER);
	running = part;
	return scenario->run();
}

/* Each part may use an equal share of the time that those before it have left. */
static void set_deadline(uint64_t end_ns, unsigned int nr_parts_left)
{
	deadline_ns = now_ns();
	if (deadline_ns < end_ns)
		deadline_ns += (end_ns - deadline_ns) / nr_parts_left;
}

static int run_all(void)
{
	uint64_t end_ns = now_ns() + limit_seconds * NSEC_PER_SEC;
	const struct part *chosen[ARRAY_SIZE(parts)];
	unsigned int nr = 0;

	/* Before the first case, or a skip would be taken for one of its checks. */
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		const char *lack = find_lack(&parts[i]);

		if (lack)
			record_skip(parts[i].name, "%s", lack);
		else
			chosen[nr++] = &parts[i];
	}

	for (unsigned int i = 0; i < nr; i++) {
		int err;

		notice("part %u of %u: %s", i + 1, nr, chosen[i]->name);
		set_deadline(end_ns, nr - i);
		err = run_part(chosen[i]);
		if (err)
			return err;
	}
	return 0;
}

SCENARIO(all,
	 "measure a reader, a writer, a restore and reclaim, for one table",
	 option_table, run_all);
