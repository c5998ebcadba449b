// SPDX-License-Identifier: GPL-2.0-only
/*
 * A kdamond outlives whoever started it, and no signal ends a wait for one. So a
 * child in a session of its own does all the work with DAMON. It cleans up even
 * if we get SIGKILL, and we can leave it behind if a stuck VMM blocks the kdamond.
 */
#include "cli/wss/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/host/pagemap.h"
#include "cli/util/signals.h"
#include "cli/wss/damon.h"
#include "cli/wss/measurement.h"
#include "cli/wss/progress.h"

/* Not "unstall", so that killing every process of that name spares it. */
#define WORKER_NAME "wss-damon"
#define POLL_NS (NSEC_PER_SEC / 20)

/* In memory that the worker shares with us. */
struct job {
	const struct kdamond_target *targets;
	size_t nr;
	uint64_t window_ns;

	struct kdamond_report report;
	int err, release_err;
	bool done;
};

static void detach(void)
{
	int null = open("/dev/null", O_RDWR);

	setsid();
	prctl(PR_SET_NAME, WORKER_NAME);
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	/* Whoever reads our parent's output must not be left waiting for us. */
	for (int fd = STDIN_FILENO; null >= 0 && fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
}

static void work(struct job *job, pid_t parent)
{
	int kdamond;

	detach();
	if (getppid() != parent)
		return;

	kdamond = damon_claim();
	if (kdamond < 0)
		job->err = kdamond;
	else
		job->err = kdamond_run(kdamond, job->targets, job->nr,
				       job->window_ns, &job->report);
	job->release_err = damon_release();
	job->done = true;
}

/* Returns the worker's pid, or -errno. */
static pid_t start_worker(struct job *job)
{
	pid_t parent = getpid(), worker;
	sigset_t all, old;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &old);
	worker = fork();
	if (!worker) {
		work(job, parent);
		_exit(0);
	}
	if (worker < 0)
		worker = -errno;
	sigprocmask(SIG_SETMASK, &old, NULL);
	return worker;
}

static int ignore_page(void *context, uint64_t address, uint64_t entry)
{
	(void)context, (void)address, (void)entry;
	return 0;
}

static const struct vm *find_stuck(const struct job *job)
{
	struct range page = { 0, getpagesize() };
	const struct ram ram = { &page, 1 };

	for (size_t i = 0; i < job->nr; i++) {
		const struct vm *vm = job->targets[i].vm;

		if (pagemap_walk(vm->pid, &ram, WSS_PATIENCE_NS, ignore_page,
				 NULL) == -EINPROGRESS)
			return vm;
	}
	return NULL;
}

static void show_progress(const struct job *job)
{
	size_t nr_pages = 0;

	if (job->report.end_ns) {
		progress_show_window(job->report.end_ns);
		return;
	}
	for (size_t i = 0; i < job->nr; i++)
		nr_pages += job->targets[i].nr_pages;
	progress_show("setting DAMON up: %zu of %zu pages",
		      (size_t)job->report.nr_pages_set, nr_pages);
}

/* Returns the VM for whose sake we stopped waiting, or NULL. */
static const struct vm *wait_for_worker(const struct job *job, pid_t worker)
{
	uint64_t looked_ns = now_ns();

	while (!waitpid(worker, NULL, WNOHANG)) {
		uint64_t end_ns = job->report.end_ns;
		bool is_due = signals_pending() ||
			      (end_ns && now_ns() > end_ns);

		if (signals_pending())
			kill(worker, SIGTERM);
		if (!is_due) {
			looked_ns = now_ns();
		} else if (now_ns() > looked_ns + NSEC_PER_SEC) {
			const struct vm *stuck = find_stuck(job);

			if (stuck)
				return stuck;
			looked_ns = now_ns();
		}
		show_progress(job);
		sleep_until(now_ns() + POLL_NS);
	}
	return NULL;
}

static char *explain(int err, const char *file)
{
	if (err == -EBUSY)
		return xstrdup("something else has begun to use DAMON");
	if (err == -EINTR)
		return xstrdup("the process that drives DAMON was told to end");
	if ((err == -EINVAL && strstr(file, "operations")) ||
	    (err == -ENOENT && strstr(file, "filters")))
		return xstrdup(
			"this kernel's DAMON lacks CONFIG_DAMON_VADDR, or is older than that of Linux 6.6");
	return xasprintf("cannot write to DAMON's %s: %s",
			 *file ? file : "settings", strerror(-err));
}

static char *run_job(struct job *job)
{
	pid_t worker = start_worker(job);
	const struct vm *stuck;

	if (worker < 0)
		return xasprintf("cannot start a process: %s",
				 strerror(-worker));
	stuck = wait_for_worker(job, worker);
	if (stuck)
		return xasprintf(
			"DAMON is waiting for %s, where the VMM is stuck with its mmap lock held; it stops when that ends",
			stuck->name);

	if (!job->done)
		job->release_err = damon_release();
	if (job->release_err)
		return xasprintf("cannot stop DAMON: %s; run: " DAMON_REMEDY,
				 strerror(-job->release_err));
	if (!job->done)
		return xstrdup("the process that drives DAMON was killed");
	if (job->err)
		return explain(job->err, job->report.failed);
	return NULL;
}

char *worker_watch(const struct kdamond_target *targets, size_t nr,
		   uint64_t window_ns, int64_t *nr_used)
{
	int lock = damon_lock();
	struct job *job;
	char *why;

	if (lock < 0)
		return explain(lock, "");
	job = mmap(NULL, sizeof(*job), PROT_READ | PROT_WRITE,
		   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (job == MAP_FAILED)
		out_of_memory();
	job->targets = targets;
	job->nr = nr;
	job->window_ns = window_ns;

	/* A shell gets its prompt back only when DAMON is free again. */
	signals_defer();
	why = run_job(job);
	progress_clear();
	signals_deliver();

	memcpy(nr_used, job->report.nr_used, nr * sizeof(*nr_used));
	munmap(job, sizeof(*job));
	close(lock);
	return why;
}
