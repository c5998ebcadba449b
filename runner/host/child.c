// SPDX-License-Identifier: GPL-2.0-only
#include "runner/host/child.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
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

static int call_and_wait(int (*function)(void *arg, void *result), void *arg,
			 void *shared)
{
	pid_t parent = getpid(), child = fork();
	int status;

	if (child < 0)
		return fail_errno(errno, "cannot fork");
	if (!child) {
		if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent ||
		    function(arg, shared))
			_exit(STATUS_FAILED);
		_exit(STATUS_OK);
	}

	if (waitpid(child, &status, 0) < 0)
		return fail_errno(errno, "cannot wait for a child process");
	if (WIFSIGNALED(status))
		return fail(EIO, "a child process was killed");
	if (status)
		return -EIO;
	return 0;
}

int child_call(int (*function)(void *arg, void *result), void *arg,
	       void *result, size_t size)
{
	void *shared = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	int err;

	if (shared == MAP_FAILED)
		return fail_errno(errno, "cannot share memory with a child");
	err = call_and_wait(function, arg, shared);
	memcpy(result, shared, size);
	munmap(shared, size);
	return err;
}
