// SPDX-License-Identifier: GPL-2.0-only
/*
 * Only a fatal signal ends a wait for the mmap lock, and nothing ends a wait for
 * a command line that is in swap. So a child does the reading: unlike a thread,
 * it can be killed alone, and cannot keep us from exiting.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/host/files.h"
#include "cli/host/peek.h"
#include "cli/util/file.h"
#include "cli/util/text.h"

#define PATIENCE_NS (NSEC_PER_SEC / 4)
#define POLL_MS 2

static size_t nr_overdue;

/*
 * Returns an errno. The lock is held for one read at most: a page of text, or
 * the entries of one page table. A write of that size is never split.
 */
static int copy(int from, int to, uint64_t size)
{
	char buffer[PIPE_BUF];
	ssize_t n;

	for (; size; size -= n) {
		n = read(from, buffer, MIN(size, sizeof(buffer)));
		if (!n)
			break;
		if (n < 0 || write(to, buffer, n) < 0)
			return errno;
	}
	return 0;
}

static int run_reader(pid_t parent, int from, int to, uint64_t size)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != parent)
		return ESRCH;

	/* Whoever reads our parent's output must not be left waiting for us. */
	if (dup2(from, STDIN_FILENO) < 0 || dup2(to, STDOUT_FILENO) < 0)
		return errno;
	syscall(__NR_close_range, STDERR_FILENO, ~0U, 0);
	return copy(STDIN_FILENO, STDOUT_FILENO, size);
}

int peek_start(struct peek *peek, int fd, uint64_t size)
{
	pid_t parent = getpid(), reader;
	int ends[2], err;

	if (pipe2(ends, O_CLOEXEC))
		return -errno;

	reader = fork();
	if (!reader)
		_exit(run_reader(parent, fd, ends[1], size));
	err = -errno;
	close(ends[1]);
	if (reader < 0) {
		exit_if_out_of_memory();
		close(ends[0]);
		return err;
	}

	fcntl(ends[0], F_SETFL, O_NONBLOCK);
	*peek = (struct peek){ .reader = reader, .pipe = ends[0] };
	return 0;
}

/* On a busy host, a reader that is late may only be waiting for a CPU. */
static bool is_runnable(pid_t reader)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/stat", reader);
	AUTO_FREE char *stat = NULL;
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	size_t size;

	if (fd < 0)
		return false;
	file_slurp(fd, SIZE_MAX, &stat, &size);
	close(fd);
	return stat && text_after(strrchr(stat, ')'), ") R");
}

static int reap(struct peek *peek)
{
	int status = 0;

	TEMP_FAILURE_RETRY(waitpid(peek->reader, &status, 0));
	close(peek->pipe);
	peek->reader = 0;
	if (WIFEXITED(status))
		return -WEXITSTATUS(status);
	return -EINTR;
}

ssize_t peek_read(struct peek *peek, void *buffer, size_t size,
		  uint64_t patience_ns)
{
	struct pollfd input = { .fd = peek->pipe, .events = POLLIN };
	uint64_t deadline_ns = now_ns() + patience_ns;
	bool blocked = false;
	ssize_t n;

	/* A full pipe blocks the reader too, so read once more before giving up. */
	while ((n = read(peek->pipe, buffer, size)) < 0) {
		if (blocked)
			return -EINPROGRESS;
		if (poll(&input, 1, POLL_MS) <= 0 && now_ns() >= deadline_ns)
			blocked = !is_runnable(peek->reader);
	}
	if (n > 0)
		return n;
	return reap(peek);
}

void peek_stop(struct peek *peek)
{
	char unused[PIPE_BUF];

	if (peek->reader) {
		kill(peek->reader, SIGKILL);
		while (peek_read(peek, unused, sizeof(unused), 0) > 0)
			;
	}
	/* One that cannot die yet is left to init. */
	if (peek->reader)
		close(peek->pipe);
	if (peek->overdue)
		nr_overdue--;
	free(peek->text);
	*peek = (struct peek){};
}

static int start_file(struct peek *peek, pid_t pid, const char *name)
{
	int fd = host_open(O_RDONLY, "/proc/%d/%s", pid, name);
	int err;

	if (fd < 0)
		return -errno;
	err = peek_start(peek, fd, UINT64_MAX);
	close(fd);
	return err;
}

int peek_file(struct peek *peek, pid_t pid, const char *name)
{
	/* What stalls one VMM often stalls them all: wait for the first alone. */
	uint64_t patience_ns = nr_overdue ? 0 : PATIENCE_NS;
	ssize_t n;

	if (!peek->reader) {
		int err = start_file(peek, pid, name);

		if (err)
			return err;
	}

	do {
		peek->text =
			xreallocarray(peek->text, peek->size + PIPE_BUF + 1, 1);
		n = peek_read(peek, peek->text + peek->size, PIPE_BUF,
			      patience_ns);
		peek->size += MAX(n, 0);
		peek->text[peek->size] = '\0';
	} while (n > 0);

	if (n == -EINPROGRESS) {
		if (!peek->overdue)
			nr_overdue++;
		peek->overdue = true;
	} else if (n) {
		peek_stop(peek);
	}
	return n;
}
