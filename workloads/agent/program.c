// SPDX-License-Identifier: GPL-2.0-only
/* Running Debian's programs: any number to their end, and one meanwhile. */
#include <errno.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workloads/agent/agent.h"

static pid_t background;

static pid_t spawn(char **args)
{
	pid_t pid = fork();

	if (pid < 0)
		return fail_errno(errno, "cannot start %s", args[0]);
	if (pid)
		return pid;
	execv(args[0], args);
	fail_errno(errno, "cannot run %s", args[0]);
	_exit(127);
}

static int reap(pid_t pid)
{
	int status;

	if (waitpid(pid, &status, 0) < 0)
		return fail_errno(errno, "cannot wait for the program");
	if (WIFSIGNALED(status))
		return fail(EIO, "the program died of signal %d",
			    WTERMSIG(status));
	if (status)
		return fail(EIO, "the program exited with %d",
			    WEXITSTATUS(status));
	return 0;
}

/* PATH ARGUMENT... */
int program_run(char **args)
{
	pid_t pid = spawn(args);

	if (pid < 0)
		return pid;
	return reap(pid);
}

/* PATH ARGUMENT... */
int program_start(char **args)
{
	background = spawn(args);
	if (background < 0)
		return background;
	return 0;
}

int program_check_running(void)
{
	if (background > 0 && !waitpid(background, NULL, WNOHANG))
		return 0;
	background = 0;
	return fail(ESRCH, "the program has ended early");
}

int program_stop(char **args)
{
	int err = program_check_running();

	(void)args;
	if (err)
		return err;
	kill(background, SIGINT);
	return reap(background);
}

/* PORT, on the guest's loopback */
int program_await_port(char **args)
{
	struct sockaddr_in address = {
		.sin_family = AF_INET,
		.sin_port = htons(strtoul(args[0], NULL, 10)),
		.sin_addr.s_addr = htonl(INADDR_LOOPBACK),
	};
	int err;

	while (!(err = program_check_running())) {
		int fd = socket(AF_INET, SOCK_STREAM, 0);
		bool open = !connect(fd, (void *)&address, sizeof(address));

		close(fd);
		if (open)
			break;
		usleep(POLL_US);
	}
	return err;
}
