// SPDX-License-Identifier: GPL-2.0-only
#include "workloads/driver/child.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runner/harness/watchdog.h"
#include "runner/host/cgroup.h"

#define MAX_WORDS 64

static int enter_kit(void)
{
	char path[PATH_MAX];

	if (!realpath("/proc/self/exe", path) || chdir(dirname(path)))
		return fail_errno(errno, "cannot find the kit");
	return 0;
}

/* At blanks, except in a word between single quotes. */
static void split(char *line, char **words)
{
	for (int nr = 0; nr < MAX_WORDS && line; nr++) {
		bool quoted = *line == '\'';

		if (quoted) {
			line++;
			words[nr] = strsep(&line, "'");
		} else {
			words[nr] = strsep(&line, " ");
		}
		if (line)
			line += strspn(line, " ");
		if (line && !*line)
			break;
	}
}

static void execute(const char *line, const struct child_setup *setup)
{
	char *words[MAX_WORDS + 1] = {};

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_THP_DISABLE, setup->no_thp, 0, 0, 0);
	if (enter_kit() || (setup->in_cgroup && cgroup_enter()))
		return;
	dup2(setup->input, STDIN_FILENO);
	dup2(setup->output, STDOUT_FILENO);
	dup2(setup->errors, STDERR_FILENO);
	for (size_t i = 0; i < ARRAY_SIZE(setup->extra); i++) {
		if (setup->extra[i])
			fcntl(setup->extra[i], F_SETFD, 0);
	}
	split(strdupa(line), words);
	execv(words[0], words);
	fail_errno(errno, "cannot run %s", words[0]);
}

int child_start(struct child *child, const char *line,
		const struct child_setup *setup)
{
	pid_t pid = fork();
	int err;

	if (pid < 0)
		return fail_errno(errno, "cannot start a process");
	if (!pid) {
		execute(line, setup);
		_exit(127);
	}
	child->pid = pid;
	child->pidfd = syscall(SYS_pidfd_open, pid, 0);
	if (child->pidfd >= 0)
		return 0;
	err = fail_errno(errno, "cannot watch a process");
	child_kill(child);
	return err;
}

static int reap(struct child *child)
{
	int status = 0;

	waitpid(child->pid, &status, 0);
	close(child->pidfd);
	child->pid = 0;
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static bool is_readable(int fd, int timeout_ms)
{
	struct pollfd wanted = { .fd = fd, .events = POLLIN };

	watchdog_expect(timeout_ms);
	return TEMP_FAILURE_RETRY(poll(&wanted, 1, timeout_ms)) > 0;
}

int child_wait(struct child *child, int timeout_ms)
{
	if (is_readable(child->pidfd, timeout_ms))
		return reap(child);
	return -EAGAIN;
}

void child_kill(struct child *child)
{
	if (!child->pid)
		return;
	kill(child->pid, SIGKILL);
	reap(child);
}

int lines_read(struct lines *lines, char **line, uint64_t deadline)
{
	for (;;) {
		char *start = lines->buffer + lines->start;
		size_t len = lines->end - lines->start;
		char *end = memchr(start, '\n', len);
		uint64_t now = now_ns();
		ssize_t got;

		if (end) {
			lines->start += end + 1 - start;
			*end = '\0';
			start[strcspn(start, "\r")] = '\0';
			*line = start;
			return 0;
		}
		/* Drop a line that fills the buffer: no answer is that long. */
		if (len == sizeof(lines->buffer))
			len = 0;
		lines->end = len;
		lines->start = 0;
		memmove(lines->buffer, start, lines->end);

		if (now >= deadline ||
		    !is_readable(lines->fd,
				 (int)((deadline - now) / NSEC_PER_MSEC)))
			return -EAGAIN;
		got = read(lines->fd, lines->buffer + lines->end,
			   sizeof(lines->buffer) - lines->end);
		if (got <= 0)
			return -EPIPE;
		lines->end += got;
	}
}
