// SPDX-License-Identifier: GPL-2.0-only
/*
 * The command that changes a limit. It goes through libvirt or systemd if the group
 * is theirs, because they would otherwise write their own value back.
 */
#include "cli/check/limit_commands.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "cli/util/text.h"

#define SET_PROPERTY "systemctl set-property --runtime %s "

#define DIGITS "0123456789"
#define PLAIN \
	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" DIGITS "._+-/@"

static bool is_made_of(const char *text, const char *bytes)
{
	return !text[strspn(text, bytes)];
}

/* Whoever starts a VM chooses these names, and root will run the command. */
static char *shell_word(const char *text)
{
	char *word;

	if (is_made_of(text, PLAIN))
		return xstrdup(text);
	word = xstrdup("'");
	for (; *text; text++) {
		if (*text == '\'')
			append(&word, "", "'\\''");
		else
			append(&word, "", "%c", *text);
	}
	append(&word, "", "'");
	return word;
}

/* Whether the group is one that libvirt made, with a name that matches @pattern. */
static bool is_libvirts(const struct limit *limit, const char *pattern)
{
	const char *name = limit->vm->name;

	/* Root's virsh would take a user's own VM for the system's of that name. */
	if (fnmatch("/machine.slice/*", limit->group, 0))
		return false;

	/* virsh would take a number for a domain's id. */
	return text_equal(limit->vm->vmm, "libvirt") &&
	       is_made_of(name, PLAIN) && !is_made_of(name, DIGITS) &&
	       *name != '-' && !fnmatch(pattern, limit->group, 0);
}

/* A unit of the system's manager has only slices above it. Returns it, or NULL. */
static char *find_unit(const char *group)
{
	AUTO_FREE char *parent = xstrdup(group);
	const char *unit = basename(group);

	if (!text_ends_with(unit, ".scope") &&
	    !text_ends_with(unit, ".service") &&
	    !text_ends_with(unit, ".slice"))
		return NULL;
	if (*unit == '-' || *unit == '_')
		return NULL;
	for (group_ascend(parent); *parent; group_ascend(parent))
		if (!text_ends_with(parent, ".slice"))
			return NULL;
	return shell_word(unit);
}

static char *echo(const char *value, const struct limit *limit)
{
	AUTO_FREE char *path =
		xasprintf(CGROUP_ROOT "%s/%s", limit->group, limit->file);
	AUTO_FREE char *word = shell_word(path);

	return xasprintf("echo %s > %s", value, word);
}

char *command_set_memory(const struct limit *limit, uint64_t bytes)
{
	AUTO_FREE char *unit = find_unit(limit->group), *size = NULL;
	bool is_hard = text_equal(limit->file, "memory.max");

	if (bytes % (1 << 20))
		size = xasprintf("%" PRIu64 "K", bytes >> 10);
	else
		size = xasprintf("%" PRIu64 "M", bytes >> 20);

	if (is_hard && is_libvirts(limit, "*.scope/libvirt"))
		return xasprintf("virsh memtune %s --live --hard-limit %s",
				 limit->vm->name, size);
	if (unit)
		return xasprintf(SET_PROPERTY "%s=%s", unit,
				 is_hard ? "MemoryMax" : "MemoryHigh", size);
	return echo(size, limit);
}

static char *virsh_quota(const struct limit *limit, const char *key,
			 const struct quota *quota)
{
	return xasprintf("virsh schedinfo %s --live %s=%" PRId64,
			 limit->vm->name, key,
			 quota ? (int64_t)quota->quota_us : -1);
}

char *command_set_quota(const struct limit *limit, const struct quota *quota)
{
	AUTO_FREE char *unit = find_unit(limit->group), *value = NULL;

	if (is_libvirts(limit, "*.scope/libvirt/vcpu[0-9]*"))
		return virsh_quota(limit, "vcpu_quota", quota);
	if (is_libvirts(limit, "*.scope/libvirt"))
		return virsh_quota(limit, "global_quota", quota);

	/* systemd takes whole percents. */
	if (unit && quota)
		return xasprintf(SET_PROPERTY "CPUQuota=%" PRIu64 "%%", unit,
				 howmany(100 * quota->quota_us,
					 quota->period_us));
	if (unit)
		return xasprintf(SET_PROPERTY "CPUQuota=", unit);
	if (!quota)
		return echo("max", limit);
	value = xasprintf("%" PRIu64, quota->quota_us);
	return echo(value, limit);
}
