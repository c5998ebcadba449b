// SPDX-License-Identifier: GPL-2.0-only
#include "runner/undo.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "runner/util.h"

#define MAX_STEPS 256

static struct step {
	void (*_Atomic function)(void *arg);
	void *arg;
} steps[MAX_STEPS];
static atomic_uint nr_steps;
static pid_t owner;

static const int requests[] = { SIGHUP,	 SIGINT,  SIGQUIT,
				SIGTERM, SIGPIPE, SIGALRM };
static const int crashes[] = { SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL };

int undo_add(void (*function)(void *arg), void *arg)
{
	unsigned int index = nr_steps++;

	if (index >= MAX_STEPS)
		return fail(ENOSPC, "too many changes to the host to undo");
	steps[index].arg = arg;
	steps[index].function = function;
	return 0;
}

void undo_all(void)
{
	sigset_t all, old;

	if (getpid() != owner)
		return;

	/* A second Ctrl-C must not cut a step short. */
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &old);
	for (int i = MAX_STEPS - 1; i >= 0; i--) {
		void (*function)(void *arg) =
			atomic_exchange(&steps[i].function, NULL);

		if (function)
			function(steps[i].arg);
	}
	pthread_sigmask(SIG_SETMASK, &old, NULL);
}

static void undo_and_die(int signo)
{
	undo_all();
	signal(signo, SIG_DFL);
	raise(signo);
}

/* Stop the main thread, or it could change a setting again behind us. */
static void handle_request(int signo)
{
	if (gettid() == getpid())
		undo_and_die(signo);
	else
		tgkill(getpid(), getpid(), signo);
}

static void catch_signal(int signo, void (*handler)(int signo))
{
	struct sigaction action = { .sa_handler = handler,
				    .sa_flags = SA_RESTART };
	struct sigaction old;

	/* Respect nohup. */
	if (!sigaction(signo, NULL, &old) && old.sa_handler != SIG_IGN)
		sigaction(signo, &action, NULL);
}

void undo_init(void)
{
	owner = getpid();
	for (size_t i = 0; i < ARRAY_SIZE(requests); i++)
		catch_signal(requests[i], handle_request);
	for (size_t i = 0; i < ARRAY_SIZE(crashes); i++)
		catch_signal(crashes[i], undo_and_die);
}
