// SPDX-License-Identifier: GPL-2.0-only
#include "runner/host/numa.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runner/harness/compat.h"
#include "runner/host/knob.h"

#define NODE_DIR "/sys/devices/system/node"

bool numa_has_node(int node)
{
	char path[64];

	snprintf(path, sizeof(path), NODE_DIR "/node%d", node);
	return !access(path, F_OK);
}

/* The list reads "0" for one node, and "0-1" or "0,8" for more. */
bool numa_has_several_nodes(void)
{
	return knob_contains(NODE_DIR "/online", "-") ||
	       knob_contains(NODE_DIR "/online", ",");
}

bool numa_node_has_cpu(int node, int cpu)
{
	char path[64];

	snprintf(path, sizeof(path), NODE_DIR "/node%d/cpu%d", node, cpu);
	return !access(path, F_OK);
}

bool numa_find_two_nodes(int nodes[2])
{
	unsigned long allowed[16];
	int found = 0;

	if (syscall(SYS_get_mempolicy, NULL, allowed,
		    CHAR_BIT * sizeof(allowed), NULL, MPOL_F_MEMS_ALLOWED))
		return false;
	/* numa_bind() takes no higher node. */
	for (int node = 0; node < LONG_BIT - 1 && found < 2; node++) {
		if (allowed[0] >> node & 1)
			nodes[found++] = node;
	}
	return found == 2;
}

bool numa_can_balance(void)
{
	return !access(NUMA_BALANCING, F_OK);
}

uint64_t numa_balancing_mode(void)
{
	uint64_t mode = 0;

	knob_read_u64(NUMA_BALANCING, &mode);
	return mode;
}

int numa_start_balancing(void)
{
	return knob_set(NUMA_BALANCING, "%d", NUMA_BALANCING_NORMAL);
}

int numa_stop_balancing(void)
{
	if (!numa_can_balance())
		return 0;
	return knob_set(NUMA_BALANCING, "0");
}

bool numa_can_set_pace(void)
{
	return !access(NUMA_SCAN_DIR, W_OK);
}

static int set_ms(const char *path, uint64_t ms)
{
	if (!ms)
		return 0;
	return knob_set(path, "%" PRIu64, ms);
}

int numa_set_pace(const struct numa_pace *pace)
{
	int err;

	err = set_ms(NUMA_SCAN_DIR "/scan_delay_ms", pace->delay_ms);
	if (err)
		return err;
	err = set_ms(NUMA_SCAN_DIR "/scan_period_min_ms", pace->period_min_ms);
	if (err)
		return err;
	return set_ms(NUMA_SCAN_DIR "/scan_period_max_ms", pace->period_max_ms);
}

int numa_count_scans(uint64_t *nr_scans)
{
	char text[4096];
	const char *field;

	*nr_scans = 0;
	knob_read("/proc/self/sched", text, sizeof(text));
	field = strstr(text, "mm->numa_scan_seq");
	if (field)
		field = strchr(field, ':');
	if (!field)
		return fail(ENOTSUP, "/proc/self/sched has no NUMA scan count");
	*nr_scans = strtoull(field + 1, NULL, 10);
	return 0;
}

/* This fails on a kernel without NUMA, which has no scanner either. */
void numa_exempt_process(void)
{
	syscall(SYS_set_mempolicy, MPOL_LOCAL, NULL, 0);
}

int numa_exempt(void *hva, uint64_t size)
{
	if (syscall(SYS_mbind, hva, size, MPOL_LOCAL, NULL, 0, 0))
		return fail_errno(errno, "cannot set a memory policy");
	return 0;
}

int numa_invite_scanner(void *hva, uint64_t size)
{
	unsigned long nodes[16];
	unsigned long max_node = CHAR_BIT * sizeof(nodes);

	if (syscall(SYS_get_mempolicy, NULL, nodes, max_node, NULL,
		    MPOL_F_MEMS_ALLOWED))
		return -errno;
	if (syscall(SYS_mbind, hva, size, MPOL_BIND | MPOL_F_NUMA_BALANCING,
		    nodes, max_node, 0))
		return -errno;
	return 0;
}

void numa_drop_policy(void *hva, uint64_t size)
{
	syscall(SYS_mbind, hva, size, MPOL_DEFAULT, NULL, 0, 0);
}

int numa_bind(void *hva, uint64_t size, int node)
{
	unsigned long nodes = 1UL << node;

	if (syscall(SYS_mbind, hva, size, MPOL_BIND, &nodes,
		    CHAR_BIT * sizeof(nodes), MPOL_MF_MOVE))
		return fail_errno(errno, "cannot move RAM to node %d", node);
	return 0;
}

int numa_move_pages(void **pages, size_t nr_pages, int node)
{
	int nodes[nr_pages], status[nr_pages];

	for (size_t i = 0; i < nr_pages; i++)
		nodes[i] = node;
	if (syscall(SYS_move_pages, 0, nr_pages, pages, nodes, status,
		    MPOL_MF_MOVE) < 0)
		return -errno;
	return 0;
}

int numa_find_page(void *hva, int *node)
{
	if (syscall(SYS_move_pages, 0, 1, &hva, NULL, node, 0))
		return fail_errno(errno, "cannot find a page's node");
	return 0;
}
