// SPDX-License-Identifier: GPL-2.0-only
/* Orderly exits. */
#include <signal.h>
#include <unistd.h>

#include "cli/util/signals.h"
#include "cli/util/util.h"

static const int deferred[] = { SIGINT, SIGTERM, SIGHUP, SIGPIPE };
static volatile sig_atomic_t pending, grace_seconds;

static void remember(int signal)
{
	if (grace_seconds && !pending)
		alarm(grace_seconds);
	pending = signal;
}

static void set_handlers(void (*handler)(int signal))
{
	struct sigaction action = { .sa_handler = handler }, old;

	for (size_t i = 0; i < ARRAY_SIZE(deferred); i++) {
		/* A signal that was ignored at the start, as under nohup, stays so. */
		sigaction(deferred[i], NULL, &old);
		if (old.sa_handler != SIG_IGN)
			sigaction(deferred[i], &action, NULL);
	}
}

void signals_defer(void)
{
	set_handlers(remember);
}

void signals_defer_for(int seconds)
{
	grace_seconds = seconds;
	signals_defer();
}

int signals_pending(void)
{
	return pending;
}

void signals_deliver(void)
{
	set_handlers(SIG_DFL);
	if (pending)
		raise(pending);
}
