// SPDX-License-Identifier: GPL-2.0-only
/* Limits that are too tight for the VMs under them, alone or together. */
#include "cli/check/limits.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/check/cgroup.h"
#include "cli/check/finding.h"
#include "cli/check/limit_commands.h"
#include "cli/util/text.h"

#define MIB (1024.0 * 1024)
/* A VMM needs room for itself and its page tables too. */
#define OVERHEAD_SHARE 0.125
#define OVERHEAD_BYTES (256 * MIB)

#define FULL_SHARE 0.9
#define OFTEN_THROTTLED 0.01
#define MAX_NAMES 3

static const char *const memory_files[] = { "memory.max", "memory.high" };

/* "web", "db and web", or "12 VMs". */
static char *name_vms(json_t *names)
{
	size_t i, nr = json_array_size(names);
	char *text = NULL;
	json_t *name;

	if (nr > MAX_NAMES)
		return xasprintf("%zu VMs", nr);
	json_array_foreach(names, i, name)
		append(&text, i + 1 == nr ? " and " : ", ", "%s",
		       json_string_value(name));
	return text;
}

/* Without the RAM's size, what the VM uses now is the least that it needs. */
static double memory_needed(const struct guest *guest)
{
	if (guest->backing.kind == BACKING_HUGETLB)
		return 0;
	if (!isnan(guest->ram_bytes))
		return guest->ram_bytes;
	return (field_kib(guest->status, "VmRSS") +
		field_kib(guest->status, "VmSwap")) *
	       1024.0;
}

static double memory_needed_in(const struct inventory *inventory,
			       const char *group)
{
	double bytes = 0;

	for (size_t i = 0; i < inventory->nr; i++)
		if (group_holds(group, inventory->guests[i].cgroup))
			bytes += memory_needed(&inventory->guests[i]);
	return bytes;
}

static bool is_too_low(const struct inventory *inventory, const char *group,
		       const char *file)
{
	double limit = group_limit(group, file);

	return isfinite(limit) && limit < memory_needed_in(inventory, group);
}

bool limits_squeeze(const struct inventory *inventory,
		    const struct guest *guest)
{
	AUTO_FREE char *group = xstrdup(guest->cgroup ?: "");

	for (; *group; group_ascend(group))
		for (size_t i = 0; i < ARRAY_SIZE(memory_files); i++)
			if (is_too_low(inventory, group, memory_files[i]))
				return true;
	return false;
}

static void weigh_memory_use(struct concern *concern, const char *group,
			     const char *file, double limit)
{
	double used = group_number(group, "memory.current", NULL);
	AUTO_FREE char *size = text_size(used);

	if (!isnan(used))
		append(&concern->evidence, "; ", "%s is in use", size);
	if (used >= limit * FULL_SHARE)
		concern->priority = PRIORITY_HIGH;
	if (text_equal(file, "memory.max") && host_memory("SwapTotal") == 0)
		append(&concern->evidence, "; ",
		       "the host has no swap, so reaching it can kill a VM");
}

/* Lifting a limit that the host cannot back would only spread the shortage. */
static void advise_on_memory(struct concern *concern, const struct limit *limit,
			     double bytes, double needed)
{
	double wanted = needed * (1 + OVERHEAD_SHARE) +
			OVERHEAD_BYTES * json_array_size(concern->vms);
	double available = host_memory("MemAvailable");
	AUTO_FREE char *more = text_size(needed - bytes);
	AUTO_FREE char *left = text_size(available);

	if (needed - bytes > available) {
		concern->advice = xasprintf(
			"the host has %s available, and cannot give %s more: move a VM away, or give it less RAM; 'unstall wss --all' shows what each needs",
			left, more);
		return;
	}
	concern->command = command_set_memory(limit, ceil(wanted / MIB) * MIB);
	concern->undo = command_set_memory(limit, bytes);
	concern->cost = xasprintf(
		"guest RAM can take %s more of the host's memory", more);
	if (text_equal(limit->file, "memory.max"))
		append(&concern->cost, "; ",
		       "once it has, undoing this kills a VM unless there is swap for that");
}

static void add_memory_limit(const struct inventory *inventory,
			     const struct limit *limit,
			     struct concerns *concerns)
{
	struct concern *concern = concerns_add(concerns, "memory-limit");
	double bytes = group_limit(limit->group, limit->file);
	double needed = memory_needed_in(inventory, limit->group);
	AUTO_FREE char *size = text_size(bytes), *need = text_size(needed);
	AUTO_FREE char *names = NULL;
	bool is_known = true;

	for (size_t i = 0; i < inventory->nr; i++) {
		const struct guest *guest = &inventory->guests[i];

		if (group_holds(limit->group, guest->cgroup)) {
			concern_add_vm(concern, guest);
			is_known &= !isnan(guest->ram_bytes);
		}
	}
	names = name_vms(concern->vms);
	concern->share = 1 - bytes / needed;
	concern->summary = xasprintf("%s may use only %s of %s%s", names, size,
				     is_known ? "" : "at least ", need);
	concern->evidence =
		xasprintf("the limit is %s of %s", limit->file, limit->group);
	weigh_memory_use(concern, limit->group, limit->file, bytes);
	if (is_known)
		advise_on_memory(concern, limit, bytes, needed);
	else
		concern->advice = xstrdup(
			"raise it above the guest's RAM, whose size check could not read");
}

/* Several VMs can be under one limit, which is then reported once. */
static bool is_new(json_t *seen, const struct limit *limit)
{
	AUTO_FREE char *key = xasprintf("%s/%s", limit->group, limit->file);

	if (json_object_get(seen, key))
		return false;
	json_object_set_new_nocheck(seen, key, json_true());
	return true;
}

static void examine_memory(const struct inventory *inventory,
			   const struct guest *guest, json_t *seen,
			   struct concerns *concerns)
{
	AUTO_FREE char *group = xstrdup(guest->cgroup ?: "");

	for (; *group; group_ascend(group)) {
		for (size_t i = 0; i < ARRAY_SIZE(memory_files); i++) {
			struct limit limit = { guest->vm, group,
					       memory_files[i] };

			if (is_new(seen, &limit) &&
			    is_too_low(inventory, group, limit.file))
				add_memory_limit(inventory, &limit, concerns);
		}
	}
}

static size_t vcpus_in(const struct inventory *inventory, const char *group)
{
	size_t nr = 0;

	for (size_t i = 0; i < inventory->nr; i++)
		nr += guest_vcpus_in(&inventory->guests[i], group);
	return nr;
}

/* The share of its periods in which the group ran out, or NAN. */
static double throttled_share(const char *group)
{
	return group_number(group, "cpu.stat", "nr_throttled") /
	       fmax(1, group_number(group, "cpu.stat", "nr_periods"));
}

/* Of the groups whose quota is less than their vCPUs, the one that ran out most. */
static char *find_worst_quota(const struct inventory *inventory,
			      const struct guest *guest)
{
	char *worst = NULL;
	double most = -1;
	json_t *vcpu;
	size_t i;

	json_array_foreach(guest->vcpu_cgroups, i, vcpu) {
		AUTO_FREE char *group = xstrdup(json_string_value(vcpu));

		for (; *group; group_ascend(group)) {
			double cpus = group_quota(group).cpus, share;

			if (!isfinite(cpus) ||
			    cpus >= vcpus_in(inventory, group))
				continue;
			share = fmax(0, throttled_share(group));
			if (share <= most)
				continue;
			most = share;
			free(worst);
			worst = xstrdup(group);
		}
	}
	return worst;
}

static void weigh_throttling(struct concern *concern, const char *group)
{
	double share = throttled_share(group);

	if (isnan(share))
		return;
	concern->share = share;
	concern->priority = share >= OFTEN_THROTTLED ? PRIORITY_HIGH :
						       PRIORITY_LOW;
	append(&concern->evidence, "; ",
	       "it ran out in %.0f of %.0f periods so far",
	       group_number(group, "cpu.stat", "nr_throttled"),
	       group_number(group, "cpu.stat", "nr_periods"));
}

static void add_quota(const struct inventory *inventory,
		      const struct limit *limit, struct concerns *concerns)
{
	struct concern *concern = concerns_add(concerns, "cpu-quota");
	size_t nr_vcpus = vcpus_in(inventory, limit->group);
	struct quota quota = group_quota(limit->group);
	AUTO_FREE char *names = NULL;

	for (size_t i = 0; i < inventory->nr; i++)
		if (guest_vcpus_in(&inventory->guests[i], limit->group))
			concern_add_vm(concern, &inventory->guests[i]);
	names = name_vms(concern->vms);
	concern->summary =
		xasprintf("a CPU quota lets %s run only %.3g%% of the time",
			  names, 100 * quota.cpus / nr_vcpus);
	concern->evidence = xasprintf(
		"cpu.max of %s gives %.3g CPUs to %zu vCPU%s", limit->group,
		quota.cpus, nr_vcpus, nr_vcpus == 1 ? "" : "s");
	weigh_throttling(concern, limit->group);
	concern->command = command_set_quota(limit, NULL);
	concern->undo = command_set_quota(limit, &quota);
	concern->cost =
		xstrdup("each vCPU can then take a whole CPU from other VMs");
}

void limits_examine(const struct inventory *inventory,
		    struct concerns *concerns)
{
	json_auto_t *seen = json_object();

	for (size_t i = 0; i < inventory->nr; i++) {
		const struct guest *guest = &inventory->guests[i];
		AUTO_FREE char *group = find_worst_quota(inventory, guest);
		struct limit quota = { guest->vm, group, "cpu.max" };

		examine_memory(inventory, guest, seen, concerns);
		if (group && is_new(seen, &quota))
			add_quota(inventory, &quota, concerns);
	}
}
