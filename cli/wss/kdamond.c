// SPDX-License-Identifier: GPL-2.0-only
/*
 * Has a kdamond tell how many of some given pages are accessed in a window.
 *
 * DAMON normally tests one random page in each of a few regions, which it merges
 * and splits as it goes. That misjudges scattered memory. Here each region is one
 * page, and their number is fixed, so it can do neither. The window is its
 * sampling interval, and a scheme for each VM adds up the pages that stayed idle.
 *
 * Linux 6.12 holds back its answer while any scheme has matched nothing. So each
 * VM also has a region at address 0, which is always idle.
 */
#include "cli/wss/kdamond.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "cli/host/files.h"
#include "cli/util/text.h"
#include "cli/wss/damon.h"

#define CONTEXT "contexts/0/"
#define TARGET CONTEXT "targets/%zu/"
#define SCHEME CONTEXT "schemes/%zu/"

#define MIN_REGIONS 3
#define NSEC_PER_USEC 1000
/* How long before the window's end we ask for the answer. */
#define LEAD_NS (2 * NSEC_PER_SEC)
#define POLL_NS (NSEC_PER_SEC / 500)
#define MAX_WINDOWS 3

/* After the first error, nothing more is written. */
struct run {
	int dir, err;
	struct kdamond_report *report;
};

static void put_text(struct run *run, const char *name, const char *text)
{
	if (run->err)
		return;
	run->err = damon_write(run->dir, name, text);
	if (run->err)
		snprintf(run->report->failed, sizeof(run->report->failed), "%s",
			 name);
}

PRINTF_LIKE(3)
static void put(struct run *run, uint64_t value, const char *format, ...)
{
	char name[sizeof(run->report->failed)], text[24];
	va_list args;

	va_start(args, format);
	vsnprintf(name, sizeof(name), format, args);
	va_end(args);
	snprintf(text, sizeof(text), "%ju", (uintmax_t)value);
	put_text(run, name, text);
}

/* Waits until then, unless we are told to end. */
static void pause_until(struct run *run, uint64_t end_ns)
{
	sigset_t ending;

	sigemptyset(&ending);
	sigaddset(&ending, SIGTERM);
	sigaddset(&ending, SIGINT);
	sigaddset(&ending, SIGHUP);
	while (!run->err) {
		uint64_t ns = now_ns(), left = end_ns - MIN(ns, end_ns);
		struct timespec wait = { left / NSEC_PER_SEC,
					 left % NSEC_PER_SEC };

		if (sigtimedwait(&ending, NULL, &wait) > 0)
			run->err = -EINTR;
		else if (errno != EINTR)
			return;
	}
}

static void set_context(struct run *run, size_t nr_regions, uint64_t window_ns)
{
	uint64_t window_us = window_ns / NSEC_PER_USEC;

	nr_regions = MAX(nr_regions, MIN_REGIONS);
	put_text(run, CONTEXT "operations", "fvaddr");
	put(run, window_us, CONTEXT "monitoring_attrs/intervals/sample_us");
	put(run, window_us, CONTEXT "monitoring_attrs/intervals/aggr_us");
	put(run, nr_regions, CONTEXT "monitoring_attrs/nr_regions/min");
	put(run, nr_regions, CONTEXT "monitoring_attrs/nr_regions/max");
}

/* Later kernels split "filters" in two, and mean to remove it. */
static char *find_filters(const struct run *run, size_t n)
{
	char *name = xasprintf(SCHEME "core_filters", n);

	if (!faccessat(run->dir, name, F_OK, 0))
		return name;
	free(name);
	return xasprintf(SCHEME "filters", n);
}

/* A new scheme matches regions with no access. The filter drops other targets'. */
static void set_scheme(struct run *run, size_t n)
{
	AUTO_FREE char *filters = find_filters(run, n);
	AUTO_FREE char *action = xasprintf(SCHEME "action", n);
	AUTO_FREE char *type = xasprintf("%s/0/type", filters);

	put_text(run, action, "stat");
	put(run, UINT_MAX, SCHEME "access_pattern/sz/max", n);
	put(run, UINT_MAX, SCHEME "access_pattern/age/max", n);
	put(run, 1, "%s/nr_filters", filters);
	put(run, n, "%s/0/damon_target_idx", filters);
	put(run, false, "%s/0/matching", filters);
	put_text(run, type, "target");
}

static void set_regions(struct run *run, size_t n,
			const struct kdamond_target *target)
{
	AUTO_FREE char *name = xasprintf(TARGET "regions", n);
	const uint64_t page_size = getpagesize();
	struct run regions = { .report = run->report };

	put(run, target->nr_pages + 1, TARGET "regions/nr_regions", n);
	put(run, page_size, TARGET "regions/0/end", n);
	if (run->err)
		return;

	/* Most of the time would otherwise go into looking up long paths. */
	regions.dir = openat(run->dir, name, O_PATH | O_CLOEXEC);
	if (regions.dir < 0) {
		run->err = -errno;
		return;
	}
	for (size_t i = 0; !regions.err && i < target->nr_pages; i++) {
		put(&regions, target->pages[i], "%zu/start", i + 1);
		put(&regions, target->pages[i] + page_size, "%zu/end", i + 1);
		run->report->nr_pages_set++;
		pause_until(&regions, 0);
	}
	close(regions.dir);
	run->err = regions.err;
}

static void set_up(struct run *run, const struct kdamond_target *targets,
		   size_t nr, uint64_t window_ns)
{
	size_t nr_regions = nr;

	for (size_t n = 0; n < nr; n++)
		nr_regions += targets[n].nr_pages;
	set_context(run, nr_regions, window_ns);

	put(run, nr, CONTEXT "schemes/nr_schemes");
	for (size_t n = 0; n < nr; n++)
		set_scheme(run, n);
	put(run, nr, CONTEXT "targets/nr_targets");
	for (size_t n = 0; n < nr; n++)
		set_regions(run, n, &targets[n]);

	/* One pid that has gone would fail them all, so ours stands in for it. */
	for (size_t n = 0; n < nr; n++) {
		const struct vm *vm = targets[n].vm;

		put(run, vm_alive(vm) ? vm->pid : getpid(), TARGET "pid_target",
		    n);
	}
}

static bool read_number(const struct run *run, const char *name,
			uint64_t *number)
{
	int fd = openat(run->dir, name, O_RDONLY | O_CLOEXEC);
	char text[24] = "";
	ssize_t size;

	if (fd < 0)
		return false;
	size = read(fd, text, sizeof(text) - 1);
	close(fd);
	return size > 0 && text_number(text, 10, number);
}

static int64_t read_nr_used(const struct run *run, size_t n, size_t nr_pages)
{
	AUTO_FREE char *name = xasprintf(SCHEME "tried_regions/total_bytes", n);
	uint64_t bytes, nr_idle;

	if (!read_number(run, name, &bytes))
		return -1;
	/* Without the page at 0, the scheme did not run. */
	nr_idle = bytes / getpagesize();
	if (!nr_idle || nr_idle - 1 > nr_pages)
		return -1;
	return nr_pages - (nr_idle - 1);
}

/* In a pid namespace, the number is that of another process or of none. */
static bool is_busy_kdamond(uint64_t pid)
{
	AUTO_FREE char *stat = host_read("/proc/%ju/stat", (uintmax_t)pid);

	return stat && strstr(stat, " (kdamond.") && !strstr(stat, ") I ");
}

/* The window begins when the kdamond has aged every page, and goes to sleep. */
static void await_window(struct run *run, uint64_t window_ns)
{
	uint64_t pid;

	run->report->end_ns = now_ns() + window_ns;
	if (!read_number(run, "pid", &pid))
		return;
	while (!run->err && is_busy_kdamond(pid))
		pause_until(run, now_ns() + POLL_NS);
	run->report->end_ns = now_ns() + window_ns;
}

/*
 * The write returns when the window in which it was made has ended. If it is made
 * before the window begins, Linux 6.12 can time out and answer for no VM.
 */
static bool ask(struct run *run, const struct kdamond_target *targets,
		size_t nr, uint64_t window_ns)
{
	struct kdamond_report *report = run->report;
	bool answered = false;

	await_window(run, window_ns);
	pause_until(run, report->end_ns - MIN(LEAD_NS, window_ns));
	put_text(run, "state", "update_schemes_tried_bytes");
	for (size_t n = 0; !run->err && n < nr; n++) {
		report->nr_used[n] = read_nr_used(run, n, targets[n].nr_pages);
		answered |= report->nr_used[n] >= 0;
	}
	return answered;
}

int kdamond_run(int kdamond, const struct kdamond_target *targets, size_t nr,
		uint64_t window_ns, struct kdamond_report *report)
{
	struct run run = { .dir = kdamond, .report = report };

	set_up(&run, targets, nr, window_ns);
	put_text(&run, "state", "on");
	/* The regions never change, so a later window is as good as the first. */
	for (int i = 0; !run.err && i < MAX_WINDOWS; i++)
		if (ask(&run, targets, nr, window_ns))
			break;
	return run.err;
}
