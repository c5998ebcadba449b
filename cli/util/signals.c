// SPDX-License-Identifier: GPL-2.0-only
/* Orderly exits. */
#include <signal.h>

#include "cli/util/signals.h"
#include "cli/util/util.h"

static volatile sig_atomic_t pending;

static void remember(int signal)
{
	pending = signal;
}

void signals_defer(void)
{
	static const int signals[] = { SIGINT, SIGTERM, SIGHUP, SIGPIPE };
	struct sigaction action = { .sa_handler = remember }, old;

	for (size_t i = 0; i < ARRAY_SIZE(signals); i++) {
		/* What nohup has us ignore stays ignored. */
		sigaction(signals[i], NULL, &old);
		if (old.sa_handler != SIG_IGN)
			sigaction(signals[i], &action, NULL);
	}
}

int signals_pending(void)
{
	return pending;
}

void signals_deliver(void)
{
	if (pending) {
		signal(pending, SIG_DFL);
		raise(pending);
	}
}
