/* SPDX-License-Identifier: GPL-2.0-only */
/* NUMA: the host's nodes, its balancing, and where our own memory lies. */
#ifndef RUNNER_HOST_NUMA_H
#define RUNNER_HOST_NUMA_H

#include "runner/harness/util.h"

#define NUMA_BALANCING "/proc/sys/kernel/numa_balancing"
#define NUMA_SCAN_DIR "/sys/kernel/debug/sched/numa_balancing"

bool numa_has_node(int node);
bool numa_has_several_nodes(void);
bool numa_node_has_cpu(int node, int cpu);
/* Quiet. Whether this process may take memory from two nodes, and from which. */
bool numa_find_two_nodes(int nodes[2]);

/* The bit of the mode that moves pages toward the CPUs that use them. */
#define NUMA_BALANCING_NORMAL 0x1

bool numa_can_balance(void);
/* 0 if balancing is off, or if the kernel has none. */
uint64_t numa_balancing_mode(void);

/* These two last until the run ends. The second suits any kernel. */
int numa_start_balancing(void);
int numa_stop_balancing(void);

/* How soon and how often a process is scanned. 0 leaves a value as it is. */
struct numa_pace {
	uint64_t delay_ms;
	uint64_t period_min_ms;
	uint64_t period_max_ms;
};

bool numa_can_set_pace(void);
/* Until the run ends. */
int numa_set_pace(const struct numa_pace *pace);

/* How often the scanner has been through this process. */
int numa_count_scans(uint64_t *nr_scans);

/* The scanner passes over memory that has a policy, unless that invites it. */
void numa_exempt_process(void);
int numa_exempt(void *hva, uint64_t size);
/* Quiet. */
int numa_invite_scanner(void *hva, uint64_t size);
/* Let the range follow the process again. */
void numa_drop_policy(void *hva, uint64_t size);

/* Move a range to @node, and keep it there. */
int numa_bind(void *hva, uint64_t size, int node);
/* Quiet. Pages that cannot move are no error. */
int numa_move_pages(void **pages, size_t nr_pages, int node);
/* *@node is negative if the page is not in memory. */
int numa_find_page(void *hva, int *node);

#endif
