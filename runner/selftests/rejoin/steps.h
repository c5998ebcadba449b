/* SPDX-License-Identifier: GPL-2.0-only */
/* What the two scenarios about huge pages after a snapshot have in common. */
#ifndef RUNNER_SELFTESTS_REJOIN_STEPS_H
#define RUNNER_SELFTESTS_REJOIN_STEPS_H

#include "runner/harness/rig.h"

/* How much of a range PMDs map, whether it is anonymous or shared. */
int count_huge_bytes(const void *hva, uint64_t size, uint64_t *bytes);
/* Wait until that is all of it. Running out of time is no error. */
int await_huge(const void *hva, uint64_t size, uint64_t timeout_ms);

/* The guest fills its RAM. Fails unless all of it gets huge pages. */
int populate_huge(struct rig *rig);

/* Release the first page of every @step bytes, each by a call of its own. */
int release_every(int uffd, const struct memory *ram, uint64_t step);
int unregister_ram(int uffd, const struct memory *ram);

/* A pagemap entry for each page of @ram, which the caller frees. */
int read_frames(const struct memory *ram, uint64_t **frames);
/* How many pages have left those frames: NAN if the kernel hides them. */
int count_moved(const struct memory *ram, const uint64_t *frames, double *nr);

#endif
