// SPDX-License-Identifier: GPL-2.0-only
#include "runner/host/switch.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "runner/harness/journal_format.h"
#include "runner/host/knob.h"

#define STAMP_FILE JOURNAL_DIR "/switched"

#define PARAMETER(module, name)                                    \
	{                                                          \
		name, "/sys/module/" module "/parameters/" name, 0 \
	}

static const struct kernel_switch {
	const char *name;
	const char *path;
	uint64_t bit; /* 0 for a Y/N file */
} switches[] = {
	PARAMETER("mmu_notifier", "keep_on_upgrade"),
	PARAMETER("mmu_notifier", "keep_on_write_protect"),
	PARAMETER("mmu_notifier", "keep_on_split"),
	PARAMETER("mmu_notifier", "precise_vma_split"),
	PARAMETER("mmu_notifier", "precise_numa_scan"),
	PARAMETER("mmu_notifier", "lazy_upgrade_flush"),
	PARAMETER("kvm", "lockless_aging"),
	PARAMETER("kvm", "early_retry"),
	PARAMETER("kvm", "precise_retry"),
	PARAMETER("kvm", "sleep_on_retry"),
	PARAMETER("kvm", "precise_async_pf"),
	{ "batched_aging", "/sys/kernel/mm/lru_gen/enabled", 0x0008 },
};

const char *switch_name(unsigned int index)
{
	return index < ARRAY_SIZE(switches) ? switches[index].name : NULL;
}

static const struct kernel_switch *find_switch(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(switches); i++) {
		if (!strcmp(switches[i].name, name))
			return &switches[i];
	}
	return NULL;
}

static int read_parameter(const struct kernel_switch *sw)
{
	char text[8];
	int err = knob_read(sw->path, text, sizeof(text));

	return err ? err : text[0] == 'Y';
}

int switch_get(const char *name)
{
	const struct kernel_switch *sw = find_switch(name);
	uint64_t bits;
	int err;

	if (!sw)
		return -EINVAL;
	if (!sw->bit)
		return read_parameter(sw);

	/* Stock has the file too: there a clear bit means absent, not off. */
	err = read_parameter(find_switch("lockless_aging"));
	if (err < 0)
		return err;
	err = knob_read_u64(sw->path, &bits);
	return err ? err : !!(bits & sw->bit);
}

static int write_switch(const struct kernel_switch *sw, bool on)
{
	uint64_t bits;
	int err;

	if (!sw->bit)
		return knob_set(sw->path, "%c", on ? 'Y' : 'N');

	err = knob_read_u64(sw->path, &bits);
	if (err)
		return fail_errno(-err, "cannot read %s", sw->path);
	return knob_set(sw->path, "%" PRIu64,
			on ? bits | sw->bit : bits & ~sw->bit);
}

/* The file system's own clock may not have moved since the last time. */
static int stamp(void)
{
	struct timespec times[2] = { { .tv_nsec = UTIME_OMIT } };

	clock_gettime(CLOCK_REALTIME, &times[1]);
	mknod(STAMP_FILE, S_IFREG | 0644, 0);
	if (utimensat(AT_FDCWD, STAMP_FILE, times, 0))
		return fail_errno(errno, "cannot write " STAMP_FILE);
	return 0;
}

int switch_set(const char *name, bool on)
{
	if (switch_get(name) < 0)
		return fail(ENOENT, "this kernel has no switch %s", name);
	return write_switch(find_switch(name), on) ?: stamp();
}

static int set_all(bool on)
{
	bool found = false;
	int err = 0;

	for (size_t i = 0; !err && i < ARRAY_SIZE(switches); i++) {
		if (switch_get(switches[i].name) < 0)
			continue;
		found = true;
		err = switch_set(switches[i].name, on);
	}
	return found ? err : fail(ENOENT, "this kernel has no switches");
}

static int walk_list(const char *list, int (*visit)(const char *name, bool on))
{
	do {
		int err, len = (int)strcspn(list, ",");
		char name[64];

		if (len < 3 || list[len - 2] != '=' ||
		    !strchr("01", list[len - 1]))
			return misuse(
				"--switch: '%.*s' is not NAME=0 or NAME=1", len,
				list);
		snprintf(name, sizeof(name), "%.*s", len - 2, list);
		err = visit(name, list[len - 1] == '1');
		if (err)
			return err;
		list += len;
	} while (*list++);
	return 0;
}

static int check_item(const char *name, bool on)
{
	(void)on;
	if (!strcmp(name, "all") || find_switch(name))
		return 0;
	return misuse("there is no switch called '%s'", name);
}

int switch_check_list(const char *list)
{
	return walk_list(list, check_item);
}

static int set_item(const char *name, bool on)
{
	return strcmp(name, "all") ? switch_set(name, on) : set_all(on);
}

int switch_set_list(const char *list)
{
	return walk_list(list, set_item);
}

bool switch_has_path(const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(switches); i++) {
		if (!strcmp(switches[i].path, path))
			return true;
	}
	return false;
}

struct timespec switch_last_set(void)
{
	struct stat status = {};

	stat(STAMP_FILE, &status);
	return status.st_mtim;
}
