/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The journals in which runs note what they change. The runner writes them, and
 * the unstall command reads them too.
 *
 * A journal has a line for each change, "KIND PATH ORIGINAL VALUE". While its
 * run lives, the file is locked for writing with fcntl().
 */
#ifndef LIB_JOURNAL_H
#define LIB_JOURNAL_H

#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

/* Only root can write to /run. The unit test has a folder of its own. */
#ifndef JOURNAL_DIR
#define JOURNAL_DIR "/run/unstall"
#endif
#define JOURNAL_SUFFIX ".journal"
#define JOURNAL_REMEDY "sudo unstall bench --restore"

/*
 * The first line has this kind, and the text of JOURNAL_BOOT_ID for a path. A
 * reboot has undone everything, even where it does not empty /run.
 */
#define JOURNAL_BOOT "boot"
#define JOURNAL_BOOT_ID "/proc/sys/kernel/random/boot_id"

#define JOURNAL_SETTING "setting"
#define JOURNAL_CGROUP "cgroup"
#define JOURNAL_SWAP "swap"
#define JOURNAL_FILE "file"
/* The kind of a change that has been undone. */
#define JOURNAL_UNDONE "undone"

/* In place of a value: there is none, or it is being written right now. */
#define JOURNAL_NO_VALUE "-"

/* A loop device is still ours if this file of it names our memfd. */
#define JOURNAL_LOOP_BACKING "/sys/block/%s/loop/backing_file"
#define JOURNAL_SWAP_MEMFD "unstall-swap"

struct journal_entry {
	char kind[16];
	char path[160];
	char original[32]; /* of a setting: what to put back */
	char value[32]; /* of a setting: what the run left there */
};

static inline bool journal_parse(const char *line, struct journal_entry *entry)
{
	return sscanf(line, "%15s %159s %31s %31s", entry->kind, entry->path,
		      entry->original, entry->value) == 4;
}

static inline bool journal_entry_is_undone(const struct journal_entry *entry)
{
	return !strcmp(entry->kind, JOURNAL_UNDONE);
}

/* Whether a setting that now has @value was set by someone else since the run. */
static inline bool journal_entry_is_overruled(const struct journal_entry *entry,
					      const char *value)
{
	if (!strcmp(entry->value, JOURNAL_NO_VALUE))
		return false;
	return strcmp(entry->value, value) != 0;
}

/* Any user may take a read lock, so only a write lock counts. */
static inline bool journal_in_use(int fd)
{
	struct flock lock = { .l_type = F_RDLCK };

	return fcntl(fd, F_GETLK, &lock) || lock.l_type != F_UNLCK;
}

#endif
