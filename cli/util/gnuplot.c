// SPDX-License-Identifier: GPL-2.0-only
/* Turns a script into an SVG file. */
#include <errno.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/util/file.h"
#include "cli/util/gnuplot.h"
#include "cli/util/text.h"
#include "cli/util/util.h"

#define MAX_SVG_BYTES (64 << 20)

FILE *gnuplot_begin(void)
{
	FILE *script = fdopen(memfd_create("gnuplot", MFD_CLOEXEC), "w");

	if (!script)
		report(0, "cannot make a temporary file: %m");
	return script;
}

/* Between single quotes, gnuplot expands nothing. */
void gnuplot_put_string(FILE *script, const char *raw)
{
	AUTO_FREE char *safe = text_escape(raw);
	AUTO_FREE char *quoted = text_quote(safe, "'", '\'');

	fprintf(script, "'%s'", quoted);
}

static int run_gnuplot(int script_fd, int svg_fd)
{
	char *argv[] = { "gnuplot", "--default-settings", NULL };
	posix_spawn_file_actions_t actions;
	int err, status = 0;
	pid_t pid;

	/* In an ASCII locale gnuplot warns that it has no degree sign. */
	if (setenv("LC_ALL", "C.UTF-8", 1) ||
	    posix_spawn_file_actions_init(&actions) ||
	    posix_spawn_file_actions_adddup2(&actions, script_fd,
					     STDIN_FILENO) ||
	    posix_spawn_file_actions_adddup2(&actions, svg_fd, STDOUT_FILENO))
		out_of_memory();
	err = posix_spawnp(&pid, argv[0], &actions, NULL, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	if (err) {
		report(0, "cannot run gnuplot: %s", strerror(err));
		hint("--plot needs it; Debian's package is gnuplot-nox");
		return -err;
	}

	TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	if (status)
		return report(-EIO, "gnuplot failed");
	return 0;
}

static int render(FILE *script, const char *path)
{
	int svg_fd = memfd_create("svg", MFD_CLOEXEC);
	AUTO_FREE char *svg = NULL;
	size_t size;
	int err;

	if (svg_fd < 0)
		return report(-errno, "cannot make a temporary file: %m");

	lseek(fileno(script), 0, SEEK_SET);
	err = run_gnuplot(fileno(script), svg_fd);
	lseek(svg_fd, 0, SEEK_SET);
	if (!err && (file_slurp(svg_fd, MAX_SVG_BYTES, &svg, &size) || !size))
		err = report(-EIO, "gnuplot drew nothing");
	close(svg_fd);
	if (err)
		return err;
	return file_replace(path, svg, size);
}

int gnuplot_finish(FILE *script, const char *path)
{
	int err;

	if (fflush(script) || ferror(script))
		err = report(-EIO, "cannot write gnuplot's script: %m");
	else
		err = render(script, path);
	fclose(script);
	return err;
}
