// SPDX-License-Identifier: GPL-2.0-only
#include "runner/harness/journal.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runner/host/knob.h"

/* Only root may open it, so that no other user can hold the lock for ever. */
#define LOCK_FILE JOURNAL_DIR "/lock"

/*
 * Lines are padded to this size, so that one can be replaced in place. None
 * crosses a page, and so SIGKILL cannot leave half of one.
 */
#define LINE_SIZE 256

_Static_assert(sizeof(struct journal_entry) < LINE_SIZE, "lines too short");

/* Root acts on what a journal says, so nobody else may have written it. */
static int check_trusted(int fd, const char *path)
{
	struct stat status;

	if (fstat(fd, &status))
		return fail_errno(errno, "cannot examine %s", path);
	if ((!status.st_uid || status.st_uid == geteuid()) &&
	    !(status.st_mode & (S_IWGRP | S_IWOTH)))
		return 0;
	fail(EPERM, "%s is not to be trusted: not only root can write to it",
	     path);
	hint("see what it holds, then remove it");
	return -EPERM;
}

static int prepare_dir(void)
{
	int err, fd;

	/* Whatever the umask: unstall check reads the journals without root. */
	if (!mkdir(JOURNAL_DIR, 0755))
		chmod(JOURNAL_DIR, 0755);
	else if (errno != EEXIST)
		return fail_errno(errno, "cannot create " JOURNAL_DIR);

	fd = open(JOURNAL_DIR, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0)
		return fail_errno(errno, "cannot open " JOURNAL_DIR);
	err = check_trusted(fd, JOURNAL_DIR);
	close(fd);
	return err;
}

/* Not flock(), which the children of fork() would keep after we have died. */
static int lock_file(int fd, const char *path)
{
	struct flock lock = { .l_type = F_WRLCK };

	if (TEMP_FAILURE_RETRY(fcntl(fd, F_SETLKW, &lock)))
		return fail_errno(errno, "cannot lock %s", path);
	return 0;
}

int journal_lock_dir(void)
{
	int fd, err = prepare_dir();

	if (err)
		return err;
	fd = open(LOCK_FILE, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (fd < 0)
		return fail_errno(errno, "cannot open " LOCK_FILE);
	err = lock_file(fd, LOCK_FILE);
	if (err) {
		close(fd);
		return err;
	}
	return fd;
}

static int write_line(const struct journal *journal, size_t nr,
		      const struct journal_entry *entry)
{
	char line[LINE_SIZE];
	int len = snprintf(line, sizeof(line), "%s %s %s %s", entry->kind,
			   entry->path, entry->original, entry->value);

	memset(line + len, ' ', sizeof(line) - len);
	line[sizeof(line) - 1] = '\n';
	errno = ENOSPC;
	if (pwrite(journal->fd, line, sizeof(line), (off_t)nr * LINE_SIZE) !=
	    sizeof(line))
		return fail_errno(errno, "cannot write %s", journal->path);
	return 0;
}

int journal_save(const struct journal *journal,
		 const struct journal_entry *entry)
{
	return write_line(journal, 1 + (entry - journal->entries), entry);
}

static int describe_boot(struct journal_entry *boot)
{
	int err;

	*boot = (struct journal_entry){ JOURNAL_BOOT, "", JOURNAL_NO_VALUE,
					JOURNAL_NO_VALUE };
	err = knob_read(JOURNAL_BOOT_ID, boot->path, sizeof(boot->path));
	if (err)
		return fail_errno(-err, "cannot read " JOURNAL_BOOT_ID);
	return 0;
}

/* @expected is the error to be quiet about. */
static int open_file(struct journal *journal, const char *name, int flags,
		     int expected)
{
	snprintf(journal->path, sizeof(journal->path), JOURNAL_DIR "/%s", name);
	journal->nr_entries = 0;
	journal->fd = open(journal->path, flags | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (journal->fd >= 0)
		return 0;
	if (errno == expected)
		return -errno;
	return fail_errno(errno, "cannot open %s", journal->path);
}

int journal_create(struct journal *journal, const char *name)
{
	struct journal_entry boot;
	int err = open_file(journal, name, O_RDWR | O_CREAT | O_EXCL, EEXIST);

	if (err)
		return err;
	err = lock_file(journal->fd, journal->path);
	if (!err)
		err = describe_boot(&boot);
	if (!err)
		err = write_line(journal, 0, &boot);
	/* Let others read it only now, so that none can lock it before we do. */
	if (!err && fchmod(journal->fd, 0644))
		err = fail_errno(errno, "cannot publish %s", journal->path);
	if (err) {
		journal_retire(journal);
		journal_close(journal);
	}
	return err;
}

/* Returns 1, or 0 at the end. */
static int read_line(const struct journal *journal, size_t nr,
		     struct journal_entry *entry)
{
	char line[LINE_SIZE + 1] = "";
	ssize_t got =
		pread(journal->fd, line, LINE_SIZE, (off_t)nr * LINE_SIZE);

	if (got < 0)
		return fail_errno(errno, "cannot read %s", journal->path);
	if (!got)
		return 0;
	if (nr <= JOURNAL_MAX_ENTRIES && line[LINE_SIZE - 1] == '\n' &&
	    journal_parse(line, entry))
		return 1;
	fail(EBADMSG, "%s is damaged at line %zu", journal->path, nr + 1);
	hint("put back by hand what it lists, then remove it");
	return -EBADMSG;
}

static int read_entries(struct journal *journal)
{
	struct journal_entry boot, entry;
	int ret = describe_boot(&boot);

	if (ret)
		return ret;
	ret = read_line(journal, 0, &entry);
	if (ret <= 0)
		return ret;
	/* A reboot has undone all that a journal of an earlier boot lists. */
	if (strcmp(entry.path, boot.path) != 0)
		return 0;

	while ((ret = read_line(journal, 1 + journal->nr_entries, &entry)) > 0)
		journal->entries[journal->nr_entries++] = entry;
	return ret;
}

/* Its run has just ended, and the name may already be another's. */
static bool is_unlinked(int fd)
{
	struct stat status;

	return !fstat(fd, &status) && !status.st_nlink;
}

int journal_open(struct journal *journal, const char *name, int flags)
{
	int err = open_file(journal, name, flags, ENOENT);

	if (err)
		return err;
	/* Test the lock before reading: a dead run can add no more lines. */
	journal->in_use = journal_in_use(journal->fd);
	err = check_trusted(journal->fd, journal->path);
	if (!err && is_unlinked(journal->fd))
		err = -ENOENT;
	if (!err)
		err = read_entries(journal);
	if (err)
		journal_close(journal);
	return err;
}

int journal_report_busy(const struct journal *journal, const char *what)
{
	struct flock lock = { .l_type = F_RDLCK };

	if (!journal->in_use) {
		fail(EBUSY, "a killed run has left this host's %s changed",
		     what);
		hint("'" JOURNAL_REMEDY "' puts back what %s lists",
		     journal->path);
		return -EBUSY;
	}
	fcntl(journal->fd, F_GETLK, &lock);
	fail(EBUSY, "another run (pid %d) is changing this host's %s",
	     lock.l_pid, what);
	hint("wait for it to end");
	return -EBUSY;
}

void journal_retire(struct journal *journal)
{
	for (unsigned int i = 0; i < journal->nr_entries; i++) {
		if (!journal_entry_is_undone(&journal->entries[i]))
			return;
	}
	unlink(journal->path);
}

void journal_close(struct journal *journal)
{
	close(journal->fd);
	journal->fd = -1;
}
