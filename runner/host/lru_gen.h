/* SPDX-License-Identifier: GPL-2.0-only */
/* Driving the multi-generational LRU of the run's cgroup through debugfs. */
#ifndef RUNNER_HOST_LRU_GEN_H
#define RUNNER_HOST_LRU_GEN_H

#include "lib/switches.h"
#include "runner/harness/util.h"

/* Bits of LRU_GEN_ENABLED */
#define LRU_GEN_CORE 0x0001
#define LRU_GEN_WALK 0x0002

/* The reason for a skip where LRU_GEN_WALK is off. */
#define LRU_GEN_NO_WALK "MGLRU walks no page tables here: see " LRU_GEN_ENABLED

/* Quiet. Whether all these bits are set in LRU_GEN_ENABLED. */
bool lru_gen_has(uint64_t bits);
bool lru_gen_exists(void);
/* Both last until the run ends. Without MGLRU, the classic LRU reclaims. */
int lru_gen_enable(bool on);
int lru_gen_stop_walking(void);

struct lru_gen {
	int fd;
	bool is_open;
};

/* The command for one pass, ready so that it is one write(). */
struct lru_gen_command {
	char text[2048];
};

/* After cgroup_create(). */
int lru_gen_open(struct lru_gen *lru);
/* Safe on a zeroed structure. */
void lru_gen_close(struct lru_gen *lru);

/* Walk every page table of the cgroup, and open a new generation. */
int lru_gen_pass(const struct lru_gen *lru);
/* The same in two steps, for a caller that measures the second. */
int lru_gen_prepare(struct lru_gen_command *command);
int lru_gen_run(const struct lru_gen *lru,
		const struct lru_gen_command *command);

/*
 * How many anonymous and shared memory pages the last pass promoted. A young
 * page is promoted only if a pass has found it young before.
 */
int lru_gen_promoted(uint64_t *nr_pages);

/* Swap out all but what the last pass promoted. */
int lru_gen_evict_old(const struct lru_gen *lru);

#endif
