/* SPDX-License-Identifier: GPL-2.0-only */
/* A chain of pointers through guest memory. */
#ifndef RUNNER_GUEST_CHASE_H
#define RUNNER_GUEST_CHASE_H

#include "runner/guest/page.h"

struct chase_link {
	uint64_t next;
	uint64_t seal;
};

/* Ties a link to its place, so that a page swapped in wrongly shows. */
static inline uint64_t chase_seal(uint64_t gpa, uint64_t next)
{
	return mix64(gpa) ^ next;
}

#endif
