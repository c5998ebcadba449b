// SPDX-License-Identifier: GPL-2.0-only
/* Output files: a regular one is replaced in one step, and others appended to. */
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "cli/util/file.h"
#include "cli/util/text.h"
#include "cli/util/util.h"

/* As many as the kernel follows. */
#define MAX_LINKS 40

/* What an output file's name leads to. */
struct target {
	enum {
		TARGET_FILE, /* a regular file, or none yet */
		TARGET_STREAM, /* a pipe, a device, or another process's file */
		TARGET_FD, /* one of our own descriptors */
	} kind;
	int fd;
	char path[PATH_MAX];
};

static bool is_same(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static char *directory_of(const char *path)
{
	AUTO_FREE char *copy = xstrdup(path);

	return xstrdup(dirname(copy));
}

/* A link in /proc stands for a file that is open, such as a shell's log. */
static void classify_proc_link(struct target *target, const char *directory)
{
	const char *slash = strrchr(target->path, '/');
	const char *name = slash ? slash + 1 : target->path;
	struct stat ours, theirs;
	uint64_t fd;

	target->kind = TARGET_STREAM;
	if (!stat("/proc/self/fd", &ours) && !stat(directory, &theirs) &&
	    is_same(&ours, &theirs) && text_number(name, 10, &fd) &&
	    fd <= INT_MAX) {
		target->kind = TARGET_FD;
		target->fd = fd;
	}
}

static int set_path(struct target *target, const char *path)
{
	if (!memccpy(target->path, path, '\0', sizeof(target->path)))
		return -ENAMETOOLONG;
	return 0;
}

/* Unlike realpath(), stops in /proc, and needs no file at the end. */
static int follow_links(struct target *target)
{
	for (int i = 0; i < MAX_LINKS; i++) {
		AUTO_FREE char *directory = directory_of(target->path);
		AUTO_FREE char *next = NULL;
		char link[PATH_MAX] = "";
		struct statfs fs;
		int err;

		if (statfs(directory, &fs))
			return -errno;
		if (fs.f_type == PROC_SUPER_MAGIC) {
			classify_proc_link(target, directory);
			return 0;
		}
		if (readlink(target->path, link, sizeof(link) - 1) < 0) {
			/* Not a link, or no file yet: the path ends here. */
			if (errno == EINVAL || errno == ENOENT)
				return 0;
			return -errno;
		}

		next = xasprintf("%s/%s", directory, link);
		err = set_path(target, link[0] == '/' ? link : next);
		if (err)
			return err;
	}
	return -ELOOP;
}

static int find_target(struct target *target, const char *path)
{
	struct stat st = { .st_mode = S_IFREG };
	int err;

	if (!strcmp(path, "-")) {
		target->kind = TARGET_FD;
		target->fd = STDOUT_FILENO;
		return 0;
	}

	/* This also refuses a link that fs.protected_symlinks forbids. */
	if (stat(path, &st) && errno != ENOENT)
		return -errno;
	if (S_ISDIR(st.st_mode) || text_ends_with(path, "/"))
		return -EISDIR;

	target->kind = S_ISREG(st.st_mode) ? TARGET_FILE : TARGET_STREAM;
	err = set_path(target, path);
	if (err)
		return err;
	return follow_links(target);
}

static int check_write_access(const char *path)
{
	if (access(path, W_OK))
		return -errno;
	return 0;
}

static int check_target(const struct target *target)
{
	AUTO_FREE char *directory = NULL;

	if (target->kind == TARGET_FD) {
		int flags = fcntl(target->fd, F_GETFL);

		if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY)
			return -EBADF;
		return 0;
	}
	if (target->kind == TARGET_STREAM)
		return check_write_access(target->path);

	directory = directory_of(target->path);
	return check_write_access(directory);
}

int file_check_writable(const char *path)
{
	struct target target;
	int err;

	if (!*path)
		return report(-ENOENT, "the output file's name is empty");
	err = find_target(&target, path);
	if (!err)
		err = check_target(&target);
	if (err)
		report(err, "cannot write %s: %s", path, strerror(-err));
	return err;
}

static int write_all(int fd, const char *data, size_t size)
{
	while (size) {
		ssize_t n = write(fd, data, size);

		if (n < 0)
			return -errno;
		data += n;
		size -= n;
	}
	return 0;
}

static int write_stream(const char *path, const char *data, size_t size)
{
	int fd = open(path, O_WRONLY | O_APPEND | O_NOCTTY);
	int err;

	if (fd < 0)
		return -errno;
	err = write_all(fd, data, size);
	if (close(fd) && !err)
		err = -errno;
	return err;
}

/* The old file's mode, or the one that a new file would get. */
static mode_t mode_for(const char *path)
{
	mode_t mask = umask(0);
	struct stat st;

	umask(mask);
	if (stat(path, &st))
		return 0666 & ~mask;
	return st.st_mode & 0777;
}

static int write_and_rename(const char *path, const char *data, size_t size)
{
	AUTO_FREE char *temporary = xasprintf("%s.XXXXXX", path);
	int fd = mkstemp(temporary);
	int err;

	if (fd < 0)
		return -errno;

	err = write_all(fd, data, size);
	if (!err && (fchmod(fd, mode_for(path)) || fsync(fd) ||
		     rename(temporary, path)))
		err = -errno;
	close(fd);
	if (err)
		unlink(temporary);
	return err;
}

static int write_target(const struct target *target, const char *data,
			size_t size)
{
	sigset_t all, old;
	int err;

	/* Do not reopen a descriptor: that loses its offset, and fails for a socket. */
	if (target->kind == TARGET_FD)
		return write_all(target->fd, data, size);
	if (target->kind == TARGET_STREAM)
		return write_stream(target->path, data, size);

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &old);
	err = write_and_rename(target->path, data, size);
	sigprocmask(SIG_SETMASK, &old, NULL);
	return err;
}

int file_replace(const char *path, const char *data, size_t size)
{
	struct target target;
	int err;

	stdout_flush();
	err = find_target(&target, path);
	if (!err)
		err = write_target(&target, data, size);
	if (err)
		report(err, "cannot write %s: %s", path, strerror(-err));
	return err;
}
