// SPDX-License-Identifier: GPL-2.0-only
#include "runner/host/knob.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/setting.h"
#include "runner/harness/host_wide.h"
#include "runner/harness/revert.h"
#include "runner/harness/undo.h"

#define VALUE_SIZE 256

int knob_read(const char *path, char *text, size_t size)
{
	int err = 0, fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t got = 0;
	size_t len = 0;

	*text = '\0';
	if (fd < 0)
		return -errno;
	while (len < size - 1 &&
	       (got = read(fd, text + len, size - 1 - len)) > 0)
		len += got;
	if (got < 0)
		err = -errno;
	close(fd);

	if (len && text[len - 1] == '\n')
		len--;
	text[len] = '\0';
	return err;
}

int knob_read_u64(const char *path, uint64_t *value)
{
	char text[VALUE_SIZE], *end;
	int err = knob_read(path, text, sizeof(text));

	if (err)
		return err;
	*value = strtoull(text, &end, 0);
	if (end == text)
		return -EINVAL;
	return 0;
}

int knob_read_field(const char *path, const char *key, uint64_t *value)
{
	FILE *file = fopen(path, "re");
	char line[VALUE_SIZE], *end;
	size_t len = strlen(key);
	int err = -ENODATA;

	if (!file)
		return -errno;
	while (err && fgets(line, sizeof(line), file)) {
		if (strncmp(line, key, len) != 0 ||
		    (line[len] != ':' && line[len] != ' '))
			continue;
		*value = strtoull(line + len + 1, &end, 10);
		if (!strncmp(end, " kB", 3))
			*value *= KIB;
		err = 0;
	}
	fclose(file);
	return err;
}

bool knob_contains(const char *path, const char *needle)
{
	char text[4096];

	return !knob_read(path, text, sizeof(text)) && strstr(text, needle);
}

uint64_t meminfo_or_zero(const char *key)
{
	uint64_t value = 0;

	knob_read_field(MEMINFO, key, &value);
	return value;
}

double vmstat(const char *name)
{
	uint64_t value;

	if (knob_read_field("/proc/vmstat", name, &value))
		return NAN;
	return (double)value;
}

int knob_write(const char *path, const char *text)
{
	int err;

	err = host_wide_check_path(path);
	if (err)
		return err;
	return setting_write(AT_FDCWD, path, text);
}

/* In the form in which it would be written. */
static int read_setting(const char *path, char value[static VALUE_SIZE])
{
	int err = knob_read(path, value, VALUE_SIZE);

	if (err)
		return err;
	setting_keep_selected(value);
	return 0;
}

int knob_set(const char *path, const char *fmt, ...)
{
	char text[VALUE_SIZE], value[VALUE_SIZE];
	va_list args;
	int err = host_wide_check_path(path);

	if (err)
		return err;
	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);

	err = read_setting(path, value);
	if (err)
		return fail_errno(-err, "cannot read %s", path);
	err = undo_begin(JOURNAL_SETTING, path, value);
	if (err)
		return err;
	err = setting_write(AT_FDCWD, path, text);
	/* The kernel may round the value, or spell it differently. */
	if (read_setting(path, value))
		undo_commit(JOURNAL_NO_VALUE);
	else
		undo_commit(value);
	if (err)
		return fail_errno(-err, "cannot set %s to '%s'", path, text);
	return 0;
}

int knob_revert(const struct journal_entry *entry)
{
	char value[VALUE_SIZE];
	int err = read_setting(entry->path, value);

	if (err == -ENOENT) {
		notice("%s has gone, so it was not put back to %s", entry->path,
		       entry->original);
		return 0;
	}
	if (!err && !strcmp(value, entry->original))
		return 0;
	if (!err && journal_entry_is_overruled(entry, value)) {
		notice("someone else has set %s to %s, so it stays; it was %s before the run",
		       entry->path, value, entry->original);
		return 0;
	}
	if (!err)
		err = setting_write(AT_FDCWD, entry->path, entry->original);
	if (err)
		return fail_errno(-err, "cannot put %s back to %s", entry->path,
				  entry->original);
	return REVERTED;
}
