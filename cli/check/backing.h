/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef UNSTALL_BACKING_H
#define UNSTALL_BACKING_H

#include "cli/host/ram.h"

enum backing_kind {
	BACKING_UNKNOWN,
	BACKING_ANON,
	BACKING_SHMEM,
	BACKING_HUGETLB,
	BACKING_PRIVATE_FILE,
	BACKING_SHARED_FILE,
};

struct backing {
	enum backing_kind kind;
	char *file; /* NULL unless the kind is a file */
};

/* What most of @ram is made of. It destroys @maps. */
struct backing backing_find(pid_t pid, char *maps, const struct ram *ram);

/* As in JSON; NULL if it is unknown. */
const char *backing_name(enum backing_kind kind);

#endif
