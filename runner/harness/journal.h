/* SPDX-License-Identifier: GPL-2.0-only */
/* The files of lib/journal.h: creating, locking, writing and reading them. */
#ifndef RUNNER_HARNESS_JOURNAL_H
#define RUNNER_HARNESS_JOURNAL_H

#include "lib/journal.h"

#define JOURNAL_MAX_ENTRIES 128

/* The journal of a host-wide run. To have created it is to be the only one. */
#define JOURNAL_HOST_WIDE "host" JOURNAL_SUFFIX

struct journal {
	int fd;
	char path[320];
	bool in_use; /* by another run, when journal_open() read it */
	unsigned int nr_entries;
	struct journal_entry entries[JOURNAL_MAX_ENTRIES];
};

/*
 * Hold this while creating a journal, or while taking over a dead run's. It
 * creates JOURNAL_DIR, and refuses one in which another user could plant a
 * journal. Returns a descriptor, to close.
 */
int journal_lock_dir(void);

/* Empty, and locked until the process ends. -EEXIST is quiet. */
int journal_create(struct journal *journal, const char *name);
/* Async-signal-safe. Write one of the entries to the file. */
int journal_save(const struct journal *journal,
		 const struct journal_entry *entry);

/*
 * Open and read another run's journal; @flags is O_RDONLY or O_RDWR. One from an
 * earlier boot has no entries. -ENOENT is quiet. Never call this on the
 * process's own journal: closing it would drop the lock.
 */
int journal_open(struct journal *journal, const char *name, int flags);
/* Say that its run, live or dead, has changed the host's @what. Gives -EBUSY. */
int journal_report_busy(const struct journal *journal, const char *what);

/* Async-signal-safe. The file goes, unless something is still to be undone. */
void journal_retire(struct journal *journal);
void journal_close(struct journal *journal);

#endif
