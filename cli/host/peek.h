/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_PEEK_H
#define UNSTALL_PEEK_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/*
 * Reads the files in /proc/PID that take the process's mmap lock: cmdline,
 * environ, maps, pagemap and ksm_stat. They hang for as long as a VMM is stuck
 * with that lock held, and we then get -EINPROGRESS instead.
 *
 * smaps, smaps_rollup and numa_maps must not be read even this way. They walk
 * all of guest RAM under the lock, and so stall the VMM.
 *
 * A peek starts out zeroed.
 */
struct peek {
	pid_t reader;
	int pipe;
	bool overdue;

	/* What peek_file() has read, and a NUL. */
	char *text;
	size_t size;
};

/*
 * Reads a whole file, after which the caller must stop the peek. The wait is
 * short however many processes are stuck. After -EINPROGRESS the read stays in
 * the lock's queue, and the same call picks it up later without waiting.
 */
int peek_file(struct peek *peek, pid_t pid, const char *name);

/* Begins to read up to @size bytes of @fd, from its offset. */
int peek_start(struct peek *peek, int fd, uint64_t size);

/* As read(), but gives up after @patience_ns if the reader is still blocked. */
ssize_t peek_read(struct peek *peek, void *buffer, size_t size,
		  uint64_t patience_ns);

/* Abandons any read, and leaves the peek zeroed. */
void peek_stop(struct peek *peek);

#endif
