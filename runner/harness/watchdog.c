// SPDX-License-Identifier: GPL-2.0-only
#include "runner/harness/watchdog.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runner/harness/undo.h"
#include "runner/harness/util.h"

#define BASE_SECONDS 300
#define SECONDS_PER_GIB 20
/* Too small for THP, which would add to the runner's footprint. */
#define STACK_SIZE (256 * KIB)

/*
 * Seconds since the last feed, less those that were expected. Counting ticks,
 * and not reading a clock, leaves out the time that the process spent stopped.
 * Children share it.
 */
static atomic_long *idle_seconds;
static _Thread_local bool is_main_thread;

static uint64_t chosen_seconds;
static atomic_ulong largest_gib;
static void (*_Atomic chore)(void);
static pthread_mutex_t chore_lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t started;

uint64_t watchdog_seconds(void)
{
	return chosen_seconds ?: BASE_SECONDS + SECONDS_PER_GIB * largest_gib;
}

void watchdog_allow_for(uint64_t bytes)
{
	if (bytes / GIB > largest_gib)
		largest_gib = bytes / GIB;
}

void watchdog_expect(uint64_t milliseconds)
{
	if (is_main_thread)
		*idle_seconds = -(long)(milliseconds / 1000);
}

void watchdog_feed(void)
{
	watchdog_expect(0);
}

void watchdog_each_second(void (*function)(void))
{
	chore = function;
}

void watchdog_await_chore(void)
{
	pthread_mutex_lock(&chore_lock);
	pthread_mutex_unlock(&chore_lock);
}

/*
 * A thread's first allocation maps a heap for it, with the mmap lock held for
 * write. In mid-run that would queue behind any long invalidation, and the
 * guest's faults behind it. So the chore must not be the first.
 */
static void map_heap(void)
{
	void *volatile block = malloc(1);

	free(block);
}

static void *watch(void *arg)
{
	(void)arg;
	map_heap();
	sem_post(&started);

	/* Allow one more second, so that a wait with the same limit reports first. */
	do {
		sleep(1);
		pthread_mutex_lock(&chore_lock);
		if (chore)
			chore();
		pthread_mutex_unlock(&chore_lock);
	} while (++*idle_seconds <= (long)watchdog_seconds() + 1);

	/* Undo before reporting, since the run may be stuck on standard error. */
	undo_for_good();
	fail(ETIMEDOUT, "giving up: the run has not advanced for %" PRIu64 " s",
	     watchdog_seconds());
	hint("--timeout allows more");
	_exit(STATUS_FAILED);
}

int watchdog_start(uint64_t timeout)
{
	pthread_attr_t attr;
	pthread_t thread;
	sigset_t all, old;
	int errnum;

	idle_seconds = mmap(NULL, sizeof(*idle_seconds), PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	if (idle_seconds == MAP_FAILED)
		return fail_errno(errno, "cannot start the watchdog");
	is_main_thread = true;
	chosen_seconds = timeout;

	sem_init(&started, 0, 0);
	sigfillset(&all);
	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, STACK_SIZE);
	pthread_sigmask(SIG_BLOCK, &all, &old);
	errnum = pthread_create(&thread, &attr, watch, NULL);
	if (!errnum)
		sem_wait(&started);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	pthread_attr_destroy(&attr);
	if (errnum)
		return fail_errno(errnum, "cannot start the watchdog");
	return 0;
}
