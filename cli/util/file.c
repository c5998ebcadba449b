// SPDX-License-Identifier: GPL-2.0-only
/* Whole files: bounded reads and atomic writes. */
#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/util/file.h"
#include "cli/util/text.h"
#include "cli/util/util.h"

int file_slurp(int fd, size_t limit, char **data, size_t *size)
{
	size_t used = 0, room = 4096;
	char *buffer = xmalloc(room + 1);
	ssize_t n;

	while ((n = TEMP_FAILURE_RETRY(read(fd, buffer + used, room - used)))) {
		if (n < 0 || used + n > limit) {
			int err = n < 0 ? -errno : -EFBIG;

			free(buffer);
			return err;
		}
		used += n;
		if (used == room) {
			room *= 2;
			buffer = xreallocarray(buffer, room + 1, 1);
		}
	}
	buffer[used] = '\0';
	*data = buffer;
	*size = used;
	return 0;
}

/* Windows PowerShell saves redirected output as UTF-16. */
static int convert_utf16(char **text, size_t *size)
{
	iconv_t converter = iconv_open("UTF-8", "UTF-16");
	size_t room = *size * 2;
	char *in = *text, *utf8, *out;
	bool failed;

	if ((intptr_t)converter == -1)
		return -errno;

	out = utf8 = xcalloc(room + 1, 1);
	failed = iconv(converter, &in, size, &out, &room) == (size_t)-1;
	iconv_close(converter);
	free(*text);
	*text = utf8;
	*size = out - utf8;
	return failed ? -EILSEQ : 0;
}

static int decode_text(char **text, size_t size)
{
	int err = 0;

	if (text_after(*text, "\xff\xfe") || text_after(*text, "\xfe\xff"))
		err = convert_utf16(text, &size);
	if (err || strlen(*text) != size) {
		free(*text);
		*text = NULL;
		return -EILSEQ;
	}
	if (text_after(*text, "\xef\xbb\xbf"))
		memmove(*text, *text + 3, size - 2);
	return 0;
}

int file_read_text(const char *path, size_t limit, char **text)
{
	int fd = strcmp(path, "-") ? open(path, O_RDONLY) : dup(STDIN_FILENO);
	size_t size;
	int err;

	if (fd < 0)
		return report(-errno, "cannot open %s: %m", path);

	err = file_slurp(fd, limit, text, &size);
	close(fd);
	if (err == -EFBIG)
		return report(err, "%s: larger than the limit of %zu MiB", path,
			      limit >> 20);
	if (err)
		return report(err, "cannot read %s: %s", path, strerror(-err));

	err = decode_text(text, size);
	return err ? report(err, "%s: not a text file", path) : 0;
}

/* A pipe or a device is written to, not replaced. */
static bool is_special(const char *path)
{
	struct stat st;

	return !stat(path, &st) && !S_ISREG(st.st_mode);
}

int file_check_writable(const char *path)
{
	AUTO_FREE char *real = realpath(path, NULL) ?: xstrdup(path);
	struct stat st;

	if (!strcmp(path, "-"))
		return 0;
	if (!*path)
		return report(-ENOENT, "the output file's name is empty");
	if (text_ends_with(path, "/") ||
	    (!stat(path, &st) && S_ISDIR(st.st_mode)))
		return report(-EISDIR, "cannot write %s: Is a directory", path);
	if (access(is_special(path) ? path : dirname(real), W_OK))
		return report(-errno, "cannot write %s: %m", path);
	return 0;
}

static int write_all(int fd, const char *data, size_t size)
{
	while (size) {
		ssize_t n = TEMP_FAILURE_RETRY(write(fd, data, size));

		if (n < 0)
			return -errno;
		data += n;
		size -= n;
	}
	return 0;
}

static int write_in_place(const char *path, const char *data, size_t size)
{
	int fd = strcmp(path, "-") ? open(path, O_WRONLY) : dup(STDOUT_FILENO);
	int err;

	if (fd < 0)
		return -errno;
	err = write_all(fd, data, size);
	close(fd);
	return err;
}

static mode_t mode_for(const char *path)
{
	mode_t mask = umask(0);
	struct stat st;

	umask(mask);
	return stat(path, &st) ? 0666 & ~mask : st.st_mode & 0777;
}

static int write_and_rename(const char *path, const char *data, size_t size)
{
	AUTO_FREE char *real = realpath(path, NULL) ?: xstrdup(path);
	AUTO_FREE char *temporary = xasprintf("%s.XXXXXX", real);
	int fd = mkstemp(temporary);
	int err;

	if (fd < 0)
		return -errno;

	err = write_all(fd, data, size);
	if (!err && (fchmod(fd, mode_for(real)) || fsync(fd) ||
		     rename(temporary, real)))
		err = -errno;
	close(fd);
	if (err)
		unlink(temporary);
	return err;
}

int file_replace(const char *path, const char *data, size_t size)
{
	sigset_t all, old;
	int err;

	fflush(stdout);
	if (!strcmp(path, "-") || is_special(path)) {
		err = write_in_place(path, data, size);
	} else {
		sigfillset(&all);
		sigprocmask(SIG_BLOCK, &all, &old);
		err = write_and_rename(path, data, size);
		sigprocmask(SIG_SETMASK, &old, NULL);
	}
	if (err)
		report(err, "cannot write %s: %s", path, strerror(-err));
	return err;
}
