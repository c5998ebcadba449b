// SPDX-License-Identifier: GPL-2.0-only
#include "runner/harness/revert.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "runner/host/cgroup.h"
#include "runner/host/knob.h"
#include "runner/host/swap.h"

static int file_revert(const struct journal_entry *entry)
{
	if (!remove(entry->path))
		return REVERTED;
	if (errno == ENOENT)
		return 0;
	return fail_errno(errno, "cannot remove %s", entry->path);
}

static int revert(const struct journal_entry *entry)
{
	if (!strcmp(entry->kind, JOURNAL_SETTING))
		return knob_revert(entry);
	if (!strcmp(entry->kind, JOURNAL_CGROUP))
		return cgroup_revert(entry);
	if (!strcmp(entry->kind, JOURNAL_SWAP))
		return loop_swap_revert(entry);
	if (!strcmp(entry->kind, JOURNAL_FILE))
		return file_revert(entry);
	return fail(EBADMSG, "cannot undo '%s' for %s: that is no known change",
		    entry->kind, entry->path);
}

void revert_mark_undone(struct journal *journal, struct journal_entry *entry)
{
	strcpy(entry->kind, JOURNAL_UNDONE);
	journal_save(journal, entry);
}

int revert_entry(struct journal *journal, struct journal_entry *entry)
{
	int ret;

	if (journal_entry_is_undone(entry))
		return 0;
	ret = revert(entry);
	if (ret >= 0)
		revert_mark_undone(journal, entry);
	return ret;
}

static void announce(const struct journal_entry *entry)
{
	if (strcmp(entry->original, JOURNAL_NO_VALUE))
		notice("put %s back to %s after a killed run", entry->path,
		       entry->original);
	else
		notice("removed %s after a killed run", entry->path);
}

static int revert_if_dead(const char *name)
{
	struct journal journal;
	int err = journal_open(&journal, name, O_RDWR);

	if (err == -ENOENT)
		return 0;
	if (err)
		return err;
	if (journal.in_use)
		goto close;

	for (unsigned int i = journal.nr_entries; i--;) {
		int ret = revert_entry(&journal, &journal.entries[i]);

		if (ret < 0)
			err = ret;
		if (ret == REVERTED)
			announce(&journal.entries[i]);
	}
	journal_retire(&journal);
close:
	journal_close(&journal);
	return err;
}

/* With the folder locked. */
static int revert_dead_journals(void)
{
	DIR *dir = opendir(JOURNAL_DIR);
	const struct dirent *file;
	int err = 0;

	if (!dir)
		return fail_errno(errno, "cannot read " JOURNAL_DIR);
	while ((file = readdir(dir))) {
		int ret;

		if (fnmatch("*" JOURNAL_SUFFIX, file->d_name, 0) != 0)
			continue;
		ret = revert_if_dead(file->d_name);
		if (ret)
			err = ret;
	}
	closedir(dir);
	return err;
}

int revert_dead_runs(void)
{
	int err, dir_lock;

	if (access(JOURNAL_DIR, F_OK))
		return 0;
	dir_lock = journal_lock_dir();
	if (dir_lock < 0)
		return dir_lock;
	err = revert_dead_journals();
	close(dir_lock);
	return err;
}
