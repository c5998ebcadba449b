// SPDX-License-Identifier: GPL-2.0-only
/* Finds the runner, starts it, and follows its progress. */
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/host/leftovers.h"
#include "cli/results/records.h"
#include "cli/results/runner.h"
#include "cli/util/signals.h"
#include "cli/util/text.h"
#include "cli/util/util.h"

#define BAR_WIDTH 30
/* Room for a histogram record with every bucket in use. */
#define MAX_LINE 65536
/* Bounds the wait when a signal arrives just before poll(). */
#define POLL_MS 250
#define REAP_MS 2

#define STOP_SECONDS 5
/* Freeing a large guest takes time. */
#define KILL_SECONDS 120
#define RESTORE_SECONDS 120

/* One of the runner's two outputs, and its unfinished last line. */
struct stream {
	int fd;
	size_t used;
	char buffer[MAX_LINE + 1];
};

struct session {
	pid_t pid;
	struct stream out, err;
	struct records records;
	bool show_bar;
	bool garbled;
};

/* Looks in a build folder, beside this program, and under its prefix. */
static char *find_runner_nearby(void)
{
	static const char *const places[] = { NATIVE_ARCH, ".",
					      "../libexec/unstall" };
	AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
	const char *home;

	if (!self)
		return NULL;
	home = dirname(self);
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		char *path = xasprintf("%s/%s/unstall-runner", home, places[i]);

		if (!access(path, X_OK))
			return path;
		free(path);
	}
	return NULL;
}

static char *find_runner(void)
{
	const char *chosen = getenv("UNSTALL_RUNNER");

	if (!chosen || !*chosen) {
		char *nearby = find_runner_nearby();

		if (nearby)
			return nearby;
		chosen = LIBEXECDIR "/unstall/unstall-runner";
	}
	if (!access(chosen, X_OK))
		return xstrdup(chosen);

	report(0, "cannot run %s: %m", chosen);
	hint("'make' builds unstall-runner; UNSTALL_RUNNER names one that is elsewhere");
	return NULL;
}

enum status runner_exec(char **args)
{
	AUTO_FREE char *path = find_runner();

	if (!path)
		return STATUS_FAILED;
	fflush(stdout);
	args[0] = path;
	execv(path, args);
	return report(STATUS_FAILED, "cannot run %s: %m", path);
}

static int start(struct session *session, char **args)
{
	pid_t parent = getpid();
	int out[2], err[2];

	if (pipe2(out, O_CLOEXEC) || pipe2(err, O_CLOEXEC))
		return report(-errno, "cannot make a pipe: %m");

	fflush(stdout);
	session->pid = fork();
	if (session->pid < 0)
		return report(-errno, "cannot start the runner: %m");
	if (!session->pid) {
		/* Even if we are killed, no guest is left running. */
		prctl(PR_SET_PDEATHSIG, SIGTERM);
		/* The signal does not come if we have died already. */
		if (getppid() != parent)
			_exit(STATUS_FAILED);
		dup2(out[1], STDOUT_FILENO);
		dup2(err[1], STDERR_FILENO);
		_exit(runner_exec(args));
	}

	close(out[1]);
	close(err[1]);
	session->out.fd = out[0];
	session->err.fd = err[0];
	return 0;
}

static void erase_bar(const struct session *session)
{
	if (session->show_bar)
		fputs("\r\033[K", stderr);
}

static void draw_bar(const struct session *session)
{
	double done = session->records.done, total = session->records.total;
	char bar[BAR_WIDTH + 1] = "";

	if (!session->show_bar || total <= 0 || done < 0 || done > total)
		return;

	memset(bar, '.', BAR_WIDTH);
	memset(bar, '#', BAR_WIDTH * (done / total));
	fprintf(stderr, "\r[%s] %.0f of %.0f", bar, done, total);
}

static void take_line(struct session *session, struct stream *stream,
		      char *line)
{
	if (stream == &session->err) {
		AUTO_FREE char *safe = text_escape(line);

		fprintf(stderr, "%s\n", safe);
	} else if (!session->garbled && records_add(&session->records, line)) {
		session->garbled = true;
	}
}

static void drain(struct session *session, struct stream *stream)
{
	ssize_t n = TEMP_FAILURE_RETRY(read(stream->fd,
					    stream->buffer + stream->used,
					    MAX_LINE - stream->used));
	char *line = stream->buffer, *end;

	if (n > 0)
		stream->used += n;
	while ((end = memchr(line, '\n', stream->used))) {
		*end++ = '\0';
		stream->used -= end - line;
		take_line(session, stream, line);
		line = end;
	}
	memmove(stream->buffer, line, stream->used);

	if (stream->used == MAX_LINE && stream == &session->out) {
		report(0, "the runner printed a line of over %d bytes",
		       MAX_LINE);
		session->garbled = true;
		stream->used = 0;
	}
	/* An unfinished message is shown, but an unfinished record is dropped. */
	if (stream == &session->err &&
	    (stream->used == MAX_LINE || (n <= 0 && stream->used))) {
		stream->buffer[stream->used] = '\0';
		take_line(session, stream, stream->buffer);
		stream->used = 0;
	}
	if (n <= 0) {
		close(stream->fd);
		stream->fd = -1;
	}
}

static uint64_t seconds_from_now(unsigned int seconds)
{
	return now_ns() + seconds * NSEC_PER_SEC;
}

/* Returns whether @pid has ended by @deadline. */
static bool reap(pid_t pid, uint64_t deadline, int *status)
{
	while (!waitpid(pid, status, WNOHANG)) {
		if (now_ns() > deadline)
			return false;
		poll(NULL, 0, REAP_MS);
	}
	return true;
}

/* Even SIGKILL does not end a process that is stuck in the kernel. */
static bool kill_and_reap(pid_t pid, int *status)
{
	kill(pid, SIGKILL);
	return reap(pid, seconds_from_now(KILL_SECONDS), status);
}

/* Passes on what the runner has printed. Returns whether there was anything. */
static bool relay(struct session *session)
{
	struct pollfd fds[] = {
		{ .fd = session->out.fd, .events = POLLIN },
		{ .fd = session->err.fd, .events = POLLIN },
	};

	if (poll(fds, ARRAY_SIZE(fds), POLL_MS) <= 0)
		return false;
	erase_bar(session);
	if (fds[0].revents)
		drain(session, &session->out);
	if (fds[1].revents)
		drain(session, &session->err);
	draw_bar(session);
	return true;
}

static bool has_exited(pid_t pid)
{
	siginfo_t info = {};

	waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT);
	return info.si_pid;
}

/*
 * Returns whether the runner has ended. One that is told to stop gets some time
 * to clean up. The children of a dead one may keep its outputs open.
 */
static bool follow(struct session *session, int *status)
{
	uint64_t deadline = UINT64_MAX;

	while ((session->out.fd >= 0 || session->err.fd >= 0) &&
	       now_ns() < deadline) {
		bool exited = has_exited(session->pid);

		if (deadline == UINT64_MAX &&
		    (signals_pending() || session->garbled)) {
			kill(session->pid, SIGTERM);
			deadline = seconds_from_now(STOP_SECONDS);
		}
		if (!relay(session) && exited)
			break;
	}
	erase_bar(session);
	if (deadline == UINT64_MAX)
		deadline = seconds_from_now(KILL_SECONDS);
	return reap(session->pid, deadline, status) ||
	       kill_and_reap(session->pid, status);
}

/* In a session of its own, so that another Ctrl-C cannot cut it short. */
static void restore_host(void)
{
	pid_t pid = fork();
	int status = -1;

	if (!pid) {
		setsid();
		signal(SIGPIPE, SIG_IGN);
		_exit(runner_exec((char *[]){ NULL, "--restore", NULL }));
	}
	if (pid > 0)
		reap(pid, seconds_from_now(RESTORE_SECONDS), &status);
	if (!status)
		return;
	report(0, "this host is not yet back as it was");
	hint("'unstall check' lists what is left, and '%s' tries again",
	     JOURNAL_REMEDY);
}

static enum status conclude(struct session *session, int status,
			    json_t **result)
{
	struct records *records = &session->records;
	int code = WEXITSTATUS(status);

	if (signals_pending() || session->garbled)
		return STATUS_FAILED;
	if (WIFSIGNALED(status))
		return report(STATUS_FAILED, "the runner was killed: %s",
			      strsignal(WTERMSIG(status)));
	if (code > STATUS_UNKNOWN)
		return report(STATUS_FAILED, "the runner exited with status %d",
			      code);

	/* A runner that fails before its end record has printed the reason itself. */
	if (code && (records->run || !records->line))
		return code;

	*result = records_finish(records);
	if (!*result)
		return STATUS_FAILED;
	return code;
}

enum status runner_run(char **args, json_t **result)
{
	struct session session = {
		.show_bar = isatty(STDERR_FILENO) &&
			    !text_equal(getenv("TERM"), "dumb"),
	};
	enum status status;
	int ending;

	*result = NULL;
	signals_defer();
	if (start(&session, args))
		return STATUS_FAILED;

	records_init(&session.records, "the runner's output");
	if (follow(&session, &ending)) {
		status = conclude(&session, ending, result);
		if (WIFSIGNALED(ending) && leftovers_have_journal())
			restore_host();
	} else {
		status = report(STATUS_FAILED,
				"the runner (pid %d) is stuck in the kernel",
				session.pid);
		hint("once it has gone, '%s' puts back what it changed",
		     JOURNAL_REMEDY);
	}
	records_destroy(&session.records);
	signals_deliver();
	return status;
}
