// SPDX-License-Identifier: GPL-2.0-only
/* Keeps a command from writing over its own input. */
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/util/overwrite.h"
#include "cli/util/util.h"

static int identify(const char *path, int standard_fd, struct stat *st)
{
	if (!strcmp(path, "-"))
		return fstat(standard_fd, st);
	return stat(path, st);
}

int overwrite_check(const char *input, const char *output)
{
	struct stat in, out;

	if (!input || !output || identify(input, STDIN_FILENO, &in) ||
	    identify(output, STDOUT_FILENO, &out))
		return 0;
	/* Only a regular file can be damaged. A terminal may well be both. */
	if (!S_ISREG(in.st_mode) || in.st_dev != out.st_dev ||
	    in.st_ino != out.st_ino)
		return 0;
	return report(-EINVAL,
		      "the output '%s' is the same file as the input '%s'",
		      output, input);
}
