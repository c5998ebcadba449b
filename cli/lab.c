// SPDX-License-Identifier: GPL-2.0-only
/* unstall lab: the lab's scripts, wherever they were installed. */
#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/util/util.h"

static const struct job {
	const char *name;
	const char *script;
	const char *summary;
} jobs[] = {
	{ "compare", "lab/compare",
	  "measure a stock and a patched kernel, under emulation" },
	{ "workloads", "workloads/run", "the same with real programs" },
	{ "kernel-deb", "kernel/deb", "build packages of a patched kernel" },
	{ "apply", "kernel/apply", "apply the series to your own Linux tree" },
	{ "group", "kernel/group",
	  "print feature groups, their patches and cover letters" },
	{ "setup", "lab/setup", "install the packages that the lab needs" },
	{ "fetch", "lab/fetch", "fetch Linux" },
	{ "kernel", "lab/kernel", "build one of the lab's kernels" },
	{ "boot", "lab/boot", "run commands in an emulated host" },
	{ "host", "lab/host",
	  "the same on Debian, with systemd and two libvirt guests" },
};

static void print_usage(FILE *out)
{
	fputs("Usage: unstall lab JOB [ARGUMENT...]\n"
	      "Build, apply and try out the kernel series. No job needs /dev/kvm. Missing packages are installed, and the disk of 'host' is made, through sudo.\n\n",
	      out);
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
		fprintf(out, "  %-11s %s\n", jobs[i].name, jobs[i].summary);
	fputs("\n'unstall lab JOB --help' describes a job.\n", out);
}

/* Prefers the lab that came with this program: installed, or in a checkout. */
static char *find_script(const char *self, const char *script)
{
	static const char *const places[] = { "../share/unstall", ".." };
	AUTO_FREE char *copy = xstrdup(self);
	const char *home = dirname(copy);

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		char *path = xasprintf("%s/%s/%s", home, places[i], script);

		if (!access(path, X_OK))
			return path;
		free(path);
	}
	return xasprintf("%s/unstall/%s", DATADIR, script);
}

static enum status run_job(const struct job *job, char **argv)
{
	AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
	AUTO_FREE char *path = NULL;

	/* The lab reads its results with this program. */
	if (!self || setenv("UNSTALL", self, 1))
		return report(STATUS_FAILED, "cannot find this program: %m");

	path = find_script(self, job->script);
	argv[0] = path;
	execv(path, argv);
	if (errno != ENOENT)
		return report(STATUS_FAILED, "cannot run %s: %m", path);

	report(0, "the lab is not installed: there is no %s", path);
	hint("install the package unstall-lab, or run 'make install-lab' in a checkout");
	return STATUS_FAILED;
}

enum status lab_main(int argc, char **argv)
{
	if (argc < 2) {
		print_usage(stderr);
		return STATUS_MISUSE;
	}
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h")) {
		print_usage(stdout);
		return STATUS_OK;
	}
	if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "-V")) {
		puts(argp_program_version);
		return STATUS_OK;
	}

	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
		if (!strcmp(argv[1], jobs[i].name))
			return run_job(&jobs[i], argv + 1);

	report(0, "the lab has no job '%s'", argv[1]);
	hint("'unstall lab --help' lists the jobs");
	return STATUS_MISUSE;
}
