// SPDX-License-Identifier: GPL-2.0-only
#include "runner/harness/host_wide.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "lib/switches.h"
#include "runner/host/compaction.h"
#include "runner/host/hugetlb.h"
#include "runner/host/ksm.h"
#include "runner/host/numa.h"
#include "runner/host/swap.h"
#include "runner/host/thp.h"

#define MAX_PREFIXES 3

/* Messages show the first prefix. */
static const struct kind {
	enum host_change change;
	const char *name;
	const char *prefixes[MAX_PREFIXES + 1];
} kinds[] = {
	{ HOST_KSM, "KSM", { KSM_DIR "/" } },
	{ HOST_NUMA, "NUMA balancing", { NUMA_BALANCING, NUMA_SCAN_DIR "/" } },
	{ HOST_THP, "THP", { THP_DIR "/" } },
	{ HOST_HUGETLB, "the hugetlb pool", { HUGETLB_POOL } },
	{ HOST_COMPACTION, "compaction", { COMPACT_MEMORY, PER_CPU_FRACTION } },
	{ HOST_MGLRU, "MGLRU", { LRU_GEN_ENABLED } },
	{ HOST_SWAP, "swap", { SWAP_PAGE_CLUSTER, "/dev/loop" } },
	{ HOST_SWITCHES,
	  "the kernel's switches",
	  { MMU_NOTIFIER_PARAMETERS, KVM_PARAMETERS, LRU_GEN_ENABLED } },
	{ HOST_KPROBES, "kprobes", {} },
};

/* The process, its cgroup, and the test hooks of a single VM. */
static const char *const own_prefixes[] = {
	"/proc/self/",
	"/sys/fs/cgroup/unstall-",
	"/sys/kernel/debug/kvm/",
	NULL,
};

static unsigned int allowed;

static struct host_wide_text describe(unsigned int changes, bool with_paths)
{
	struct host_wide_text list = {};
	FILE *stream = fmemopen(list.text, sizeof(list.text) - 1, "w");
	const char *separator = "";

	if (!stream)
		return list;
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (!(changes & kinds[i].change))
			continue;
		fprintf(stream, "%s%s", separator, kinds[i].name);
		if (with_paths && kinds[i].prefixes[0])
			fprintf(stream, " (%s)", kinds[i].prefixes[0]);
		separator = ", ";
	}
	fclose(stream);
	return list;
}

struct host_wide_text host_wide_names(unsigned int changes)
{
	return describe(changes, false);
}

struct host_wide_text host_wide_settings(unsigned int changes)
{
	return describe(changes, true);
}

void host_wide_allow(unsigned int changes)
{
	allowed |= changes;
}

bool host_wide_allows(unsigned int changes)
{
	return (allowed & changes) == changes;
}

static bool has_prefix(const char *path, const char *const *prefixes)
{
	for (; *prefixes; prefixes++) {
		if (!strncmp(path, *prefixes, strlen(*prefixes)))
			return true;
	}
	return false;
}

static bool allows_path(const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if ((allowed & kinds[i].change) &&
		    has_prefix(path, kinds[i].prefixes))
			return true;
	}
	return has_prefix(path, own_prefixes);
}

int host_wide_check_path(const char *path)
{
	if (allows_path(path))
		return 0;
	fail(EPERM, "this run may not change %s", path);
	if (geteuid())
		hint("changing kernel settings needs root");
	else
		hint("the scenario lacks a mark for it: see HOST_WIDE_SCENARIO()");
	return -EPERM;
}
