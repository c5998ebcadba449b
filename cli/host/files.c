// SPDX-License-Identifier: GPL-2.0-only
/* The kernel's files. */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "cli/host/files.h"
#include "cli/util/file.h"
#include "cli/util/text.h"

#define MAX_SMALL_FILE (4 << 20)

/* The path that the calling function's arguments spell. */
#define FORMAT_PATH(format)                           \
	({                                            \
		va_list args;                         \
		char *formatted;                      \
                                                      \
		va_start(args, format);               \
		formatted = xvasprintf(format, args); \
		va_end(args);                         \
		formatted;                            \
	})

char *host_path(const char *format, ...)
{
	AUTO_FREE char *path = FORMAT_PATH(format);

	return xasprintf("%s%s", getenv("UNSTALL_ROOT") ?: "", path);
}

int host_open(int flags, const char *format, ...)
{
	AUTO_FREE char *path = FORMAT_PATH(format);
	AUTO_FREE char *rooted = host_path("%s", path);
	int fd = open(rooted, flags | O_CLOEXEC);

	if (fd < 0)
		exit_if_out_of_memory();
	return fd;
}

FILE *host_fopen(const char *format, ...)
{
	AUTO_FREE char *path = FORMAT_PATH(format);
	int fd = host_open(O_RDONLY, "%s", path);

	if (fd < 0)
		return NULL;
	return allocated(fdopen(fd, "r"));
}

DIR *host_opendir(const char *format, ...)
{
	AUTO_FREE char *path = FORMAT_PATH(format);
	int fd = host_open(O_RDONLY | O_DIRECTORY, "%s", path);

	if (fd < 0)
		return NULL;
	return allocated(fdopendir(fd));
}

char *host_read(const char *format, ...)
{
	AUTO_FREE char *path = FORMAT_PATH(format);
	int fd = host_open(O_RDONLY, "%s", path);
	char *text = NULL;
	size_t size;
	int err;

	if (fd < 0)
		return NULL;
	err = file_slurp(fd, MAX_SMALL_FILE, &text, &size);
	close(fd);
	errno = -err;
	exit_if_out_of_memory();
	if (text && size && text[size - 1] == '\n')
		text[size - 1] = '\0';
	return text;
}

bool host_has(const char *path)
{
	AUTO_FREE char *rooted = host_path("%s", path);

	return !access(rooted, F_OK);
}

char *host_arch(void)
{
	char *arch = host_read("/proc/sys/kernel/arch");
	struct utsname names;

	if (arch)
		return arch;
	uname(&names);
	return xstrdup(names.machine);
}

static const char *explain(const char *path, int err)
{
	AUTO_FREE char *lockdown = host_read("/sys/kernel/security/lockdown");

	if (err == EPERM && lockdown && !strstr(lockdown, "[none]"))
		return "the kernel is locked down";
	if (err == EACCES || err == EPERM)
		return "permission denied (needs root)";
	if (err == EINPROGRESS)
		return "the VMM is stuck with its mmap lock held";
	if (err == ENOENT && !strcmp(path, DEBUGFS_KVM))
		return "debugfs is not mounted";
	return strerror(err);
}

char *host_explain(const char *path, int err)
{
	return xasprintf("cannot read %s: %s", path, explain(path, err));
}
