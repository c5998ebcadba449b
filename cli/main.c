// SPDX-License-Identifier: GPL-2.0-only
/* The command table. */
#include <fcntl.h>
#include <jansson.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/util/signals.h"
#include "cli/util/text.h"
#include "cli/util/util.h"

const char *argp_program_version = "unstall " VERSION;

static const struct command {
	const char *name;
	enum status (*run)(int argc, char **argv);
	const char *summary;
} commands[] = {
	{ "check", check_main,
	  "tell what stalls this host's VMs, and what to do" },
	{ "top", top_main, "show how much time each VM loses, and why" },
	{ "record", record_main,
	  "keep watching, and write each episode to the journal" },
	{ "report", report_main,
	  "list past episodes, and what the patched kernel would save" },
	{ "wss", wss_main, "measure a VM's working set" },
	{ "metrics", metrics_main, "write top's figures for Prometheus" },
	{ "bench", bench_main, "measure how a host action stalls a guest" },
	{ "compare", compare_main, "show two result files side by side" },
	{ "lab", lab_main, "build, apply and try out the kernel series" },
};

static void print_usage(FILE *out)
{
	fputs("Usage: unstall COMMAND [OPTION...]\n"
	      "Find and measure the stalls that a host's memory management causes KVM guests.\n\n",
	      out);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(out, "  %-9s %s\n", commands[i].name,
			commands[i].summary);
	fputs("\n'unstall COMMAND --help' lists a command's options; --version prints the version.\n"
	      "Exit status: 0 fine, 1 failed or problem found, 2 misuse, 3 could not tell.\n",
	      out);
}

static enum status dispatch(int argc, char **argv)
{
	if (!argc) {
		print_usage(stderr);
		return STATUS_MISUSE;
	}
	if (!strcmp(argv[0], "--help") || !strcmp(argv[0], "-h") ||
	    !strcmp(argv[0], "help")) {
		print_usage(stdout);
		return STATUS_OK;
	}
	if (!strcmp(argv[0], "--version") || !strcmp(argv[0], "-V")) {
		puts(argp_program_version);
		return STATUS_OK;
	}

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		static char name[32];

		if (strcmp(argv[0], commands[i].name))
			continue;
		/* argp starts its messages with this. */
		snprintf(name, sizeof(name), "unstall %s", commands[i].name);
		argv[0] = name;
		return commands[i].run(argc, argv);
	}

	report(0, "unknown command '%s'", argv[0]);
	hint("'unstall --help' lists the commands");
	return STATUS_MISUSE;
}

/*
 * Otherwise the next file that we open would get our output. Each is opened in the
 * wrong direction, so that using it still fails.
 */
static void occupy_closed_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/dev/null",
			     fd == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

/* Runs at exit, since argp does not return after --help or --version. */
static void finish_output(void)
{
	int err = stdout_flush();

	/* NFS may report a full disk only now. */
	if (close(STDOUT_FILENO) && !err)
		err = -errno;
	signals_deliver();
	if (err)
		_exit(report(STATUS_FAILED,
			     "cannot write to standard output: %s",
			     strerror(-err)));
}

int main(int argc, char **argv)
{
	occupy_closed_streams();
	if (text_init())
		return STATUS_FAILED;
	json_set_alloc_funcs(xmalloc, free);
	argp_err_exit_status = STATUS_MISUSE;
	/* With SIGCHLD ignored, as a parent may leave it, wait() gets no status. */
	signal(SIGCHLD, SIG_DFL);
	atexit(finish_output);

	return dispatch(argc - 1, argv + 1);
}
