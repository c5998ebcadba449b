// SPDX-License-Identifier: GPL-2.0-only
#include "runner/switch.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "runner/knob.h"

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

int switch_set(const char *name, bool on)
{
	const struct kernel_switch *sw = find_switch(name);
	uint64_t bits;
	int err;

	if (!sw)
		return misuse("there is no switch called '%s'", name);
	if (switch_get(name) < 0)
		return fail(ENOENT, "this kernel has no switch %s", name);
	if (!sw->bit)
		return knob_set(sw->path, "%c", on ? 'Y' : 'N');

	err = knob_read_u64(sw->path, &bits);
	if (err)
		return fail_errno(-err, "cannot read %s", sw->path);
	return knob_set(sw->path, "%" PRIu64,
			on ? bits | sw->bit : bits & ~sw->bit);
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

int switch_set_list(const char *list)
{
	do {
		int err, len = (int)strcspn(list, ",");
		char name[64];
		bool on;

		if (len < 3 || list[len - 2] != '=' ||
		    !strchr("01", list[len - 1]))
			return misuse(
				"--switch: '%.*s' is not NAME=0 or NAME=1", len,
				list);
		snprintf(name, sizeof(name), "%.*s", len - 2, list);
		on = list[len - 1] == '1';
		err = strcmp(name, "all") ? switch_set(name, on) : set_all(on);
		if (err)
			return err;
		list += len;
	} while (*list++);
	return 0;
}
