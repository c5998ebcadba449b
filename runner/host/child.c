// SPDX-License-Identifier: GPL-2.0-only
#include "runner/host/child.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runner/harness/util.h"

int child_start(pid_t *child)
{
	pid_t parent = getpid();

	*child = fork();
	if (*child < 0)
		return fail_errno(errno, "cannot fork");
	if (*child)
		return 0;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	while (getppid() == parent)
		pause();
	_exit(0);
}

void child_stop(pid_t *child)
{
	if (*child > 0) {
		kill(*child, SIGKILL);
		waitpid(*child, NULL, 0);
	}
	*child = 0;
}
