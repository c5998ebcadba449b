// SPDX-License-Identifier: GPL-2.0-only
/* The limits in a cgroup of version 2. */
#include "cli/check/cgroup.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "cli/host/files.h"
#include "cli/util/text.h"

char *group_of_task(const char *path)
{
	AUTO_FREE char *text = host_read("%s", path), *directory = NULL;
	const char *line, *group = NULL;
	char *rest = text;

	while ((line = text_next_line(&rest))) {
		if (text_after(line, "0::/"))
			group = text_after(line, "0::");
		else if (strstr(line, ":memory:"))
			return NULL;
	}
	if (!group || text_after(group, "/.."))
		return NULL;
	if (text_equal(group, "/"))
		group = "";
	directory = xasprintf(CGROUP_ROOT "%s/cgroup.procs", group);
	if (!host_has(directory))
		return NULL;
	return xstrdup(group);
}

void group_ascend(char *group)
{
	*strrchr(group, '/') = '\0';
}

bool group_holds(const char *group, const char *member)
{
	const char *rest = text_after(member, group);

	return rest && (*rest == '/' || !*rest);
}

double group_limit(const char *group, const char *file)
{
	AUTO_FREE char *text = host_read(CGROUP_ROOT "%s/%s", group, file);
	uint64_t value;

	if ((!text && errno == ENOENT) || text_after(text, "max"))
		return INFINITY;
	if (!text_number(text, 10, &value))
		return NAN;
	return value;
}

double group_number(const char *group, const char *file, const char *key)
{
	AUTO_FREE char *text = host_read(CGROUP_ROOT "%s/%s", group, file);
	char *rest = text;
	const char *line;
	uint64_t value;

	while ((line = text_next_line(&rest))) {
		if (key)
			line = text_after(text_after(line, key), " ");
		if (text_number(line, 10, &value))
			return value;
	}
	return NAN;
}

struct quota group_quota(const char *group)
{
	AUTO_FREE char *text = host_read(CGROUP_ROOT "%s/cpu.max", group);
	struct quota quota = { .cpus = NAN };
	const char *period;

	if ((!text && errno == ENOENT) || text_after(text, "max"))
		return (struct quota){ .cpus = INFINITY };
	period = text_after(text_number(text, 10, &quota.quota_us), " ");
	if (text_number(period, 10, &quota.period_us) && quota.period_us)
		quota.cpus = (double)quota.quota_us / quota.period_us;
	return quota;
}
