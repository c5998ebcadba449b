// SPDX-License-Identifier: GPL-2.0-only
#include "runner/host/switch.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/journal.h"
#include "runner/host/knob.h"

/* Its time of modification tells other runs that a switch was set. */
#define STAMP_FILE JOURNAL_DIR "/switched"

static int read_parameter(const char *path)
{
	char text[8];
	int err = knob_read(path, text, sizeof(text));

	if (err)
		return err;
	return text[0] == 'Y';
}

int switch_get(const struct kernel_switch *sw)
{
	uint64_t bits;
	int ret;

	if (!sw->bit)
		return read_parameter(sw->path);

	ret = read_parameter(SWITCH_BITS_WITNESS);
	if (ret < 0)
		return ret;
	ret = knob_read_u64(sw->path, &bits);
	if (ret)
		return ret;
	return (bits & sw->bit) != 0;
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
	if (on)
		bits |= sw->bit;
	else
		bits &= ~(uint64_t)sw->bit;
	return knob_set(sw->path, "%" PRIu64, bits);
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

int switch_set(const struct kernel_switch *sw, bool on)
{
	int err;

	if (switch_get(sw) < 0)
		return fail(ENOENT, "this kernel has no switch %s", sw->name);
	err = write_switch(sw, on);
	if (err)
		return err;
	return stamp();
}

static int set_all(bool on)
{
	bool found = false;

	for (size_t i = 0; i < nr_kernel_switches; i++) {
		int err;

		if (switch_get(&kernel_switches[i]) < 0)
			continue;
		found = true;
		err = switch_set(&kernel_switches[i], on);
		if (err)
			return err;
	}
	if (!found)
		return fail(ENOENT, "this kernel has no switches");
	return 0;
}

static int walk_list(const char *list, int (*visit)(const char *name, bool on))
{
	for (;;) {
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
		if (!list[len])
			return 0;
		list += len + 1;
	}
}

static int check_item(const char *name, bool on)
{
	(void)on;
	if (!strcmp(name, "all") || switch_find(name))
		return 0;
	return misuse("there is no switch called '%s'", name);
}

int switch_check_list(const char *list)
{
	return walk_list(list, check_item);
}

static int set_item(const char *name, bool on)
{
	int err = check_item(name, on);

	if (err)
		return err;
	if (!strcmp(name, "all"))
		return set_all(on);
	return switch_set(switch_find(name), on);
}

int switch_set_list(const char *list)
{
	return walk_list(list, set_item);
}

bool switch_has_path(const char *path)
{
	for (size_t i = 0; i < nr_kernel_switches; i++) {
		if (!strcmp(kernel_switches[i].path, path))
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
