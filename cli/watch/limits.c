// SPDX-License-Identifier: GPL-2.0-only
#include "cli/watch/limits.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/check/cgroup.h"
#include "cli/host/files.h"
#include "cli/util/text.h"
#include "cli/watch/threads.h"

/* Reclaim keeps a cgroup a little below its limit. */
#define FULL_SHARE 0.97

/* What follows @key and any blanks, where a line of @text starts with it. */
static const char *find_line(const char *text, const char *key)
{
	for (; text; text = text_after(strchr(text, '\n'), "\n")) {
		const char *value = text_after(text, key);

		if (value)
			return value + strspn(value, " \t");
	}
	return NULL;
}

static char *group_of(pid_t pid, pid_t tid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/task/%d/cgroup", pid, tid);

	return group_of_task(path);
}

static double memory_in(const char *group)
{
	return group_number(group, "memory.current", NULL);
}

/* libvirt's threads are in groups below the one that has their memory. */
static char *memory_group_of(pid_t pid)
{
	AUTO_FREE char *group = group_of(pid, pid);

	for (; group && *group; group_ascend(group))
		if (!isnan(memory_in(group)))
			return xstrdup(group);
	return NULL;
}

static json_t *number_or_null(double value)
{
	return isfinite(value) ? json_number(value) : json_null();
}

static json_t *read_pressure(const char *path)
{
	AUTO_FREE char *text = host_read("%s", path);
	const char *value = find_line(text, "some avg10=");

	return number_or_null(value ? strtod(value, NULL) : NAN);
}

json_t *limits_memory_pressure(pid_t pid)
{
	AUTO_FREE char *group = memory_group_of(pid), *path = NULL;

	if (!group)
		return json_null();
	path = xasprintf(CGROUP_ROOT "%s/memory.pressure", group);
	return read_pressure(path);
}

static double find_number(const char *text, const char *key)
{
	uint64_t number;

	return text_number(find_line(text, key), 10, &number) ? number : NAN;
}

bool limits_swapped(pid_t pid, uint64_t *bytes)
{
	AUTO_FREE char *status = host_read("/proc/%d/status", pid);
	double kib = find_number(status, "VmSwap:");

	if (isnan(kib))
		return false;
	*bytes = (uint64_t)kib << 10;
	return true;
}

json_t *limits_huge_percent(pid_t pid)
{
	AUTO_FREE char *group = memory_group_of(pid), *stat = NULL;
	double huge, all;

	if (group)
		stat = host_read(CGROUP_ROOT "%s/memory.stat", group);
	huge = find_number(stat, "anon_thp ") + find_number(stat, "shmem_thp ");
	all = find_number(stat, "anon ") + find_number(stat, "shmem ");
	return number_or_null(round(100 * huge / all));
}

static json_t *json_path(const char *group, const char *file)
{
	AUTO_FREE char *path = xasprintf(CGROUP_ROOT "%s/%s", group, file);

	return json_text(path);
}

/* The limit that leaves least room may be that of a group further up. */
static void add_memory_limit(json_t *limits, pid_t pid)
{
	static const char *const files[] = { "memory.high", "memory.max" };
	AUTO_FREE char *group = memory_group_of(pid);
	double least_room = INFINITY;

	if (!group)
		return;
	json_object_set_new(limits, "memory_bytes",
			    number_or_null(memory_in(group)));
	for (; *group; group_ascend(group)) {
		double used = memory_in(group);

		for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
			double limit = group_limit(group, files[i]);

			if (!(limit - used < least_room))
				continue;
			least_room = limit - used;
			json_object_set_new(
				limits, "memory_limit",
				json_pack("{so so so}", "bytes",
					  json_number(limit), "used_bytes",
					  json_number(used), "file",
					  json_path(group, files[i])));
		}
	}
}

bool limits_memory_is_full(pid_t pid)
{
	json_auto_t *limits = json_object();
	json_t *limit;

	add_memory_limit(limits, pid);
	limit = json_object_get(limits, "memory_limit");
	return limit && json_get_number(limit, "used_bytes") >=
				FULL_SHARE * json_get_number(limit, "bytes");
}

/* libvirt can give each vCPU a quota of its own, so start from one of them. */
static void add_cpu_quota(json_t *limits, pid_t pid)
{
	size_t nr;
	AUTO_FREE pid_t *tids = threads_find_vcpus(pid, &nr);
	AUTO_FREE char *group = group_of(pid, nr ? tids[0] : pid);
	double least = INFINITY;

	for (; group && *group; group_ascend(group)) {
		double cpus = group_quota(group).cpus;

		if (!(cpus < least))
			continue;
		least = cpus;
		json_object_set_new(limits, "cpu_quota",
				    json_pack("{sf so}", "cpus", cpus, "file",
					      json_path(group, "cpu.max")));
	}
}

uint64_t limits_host_busy_ns(void)
{
	AUTO_FREE char *stat = host_read("/proc/stat");
	const char *rest = find_line(stat, "cpu ");
	uint64_t user, nice, system;

	rest = text_number(rest, 10, &user);
	rest = text_number(text_after(rest, " "), 10, &nice);
	if (!text_number(text_after(rest, " "), 10, &system))
		return 0;
	return (user + nice + system) * (NSEC_PER_SEC / sysconf(_SC_CLK_TCK));
}

json_t *limits_read(pid_t pid)
{
	AUTO_FREE char *meminfo = host_read("/proc/meminfo");
	uint64_t swapped;
	json_t *limits = json_pack(
		"{sn sn sn so so so so so}", "memory_bytes", "memory_limit",
		"cpu_quota", "swap_bytes",
		limits_swapped(pid, &swapped) ? json_number(swapped) :
						json_null(),
		"memory_pressure_percent", limits_memory_pressure(pid),
		"host_available_bytes",
		number_or_null(find_number(meminfo, "MemAvailable:") * 1024),
		"host_memory_pressure_percent",
		read_pressure("/proc/pressure/memory"),
		"host_cpu_pressure_percent",
		read_pressure("/proc/pressure/cpu"));

	add_memory_limit(limits, pid);
	add_cpu_quota(limits, pid);
	return limits;
}
