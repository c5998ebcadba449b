// SPDX-License-Identifier: GPL-2.0-only
#include "runner/knob.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "runner/undo.h"

#define VALUE_SIZE 256

struct saved_knob {
	struct saved_knob *next;
	bool changed;
	char value[VALUE_SIZE];
	char path[];
};

static pthread_mutex_t saved_lock = PTHREAD_MUTEX_INITIALIZER;
static struct saved_knob *saved_knobs;
static bool restore_failed;

int knob_read(const char *path, char *text, size_t size)
{
	int err, fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t got = 0;
	size_t len = 0;

	*text = '\0';
	if (fd < 0)
		return -errno;
	while (len < size - 1 &&
	       (got = read(fd, text + len, size - 1 - len)) > 0)
		len += got;
	err = got < 0 ? -errno : 0;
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
	return end == text ? -EINVAL : 0;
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

int knob_write(const char *path, const char *text)
{
	int err, fd = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC);

	if (fd < 0)
		return -errno;
	err = write(fd, text, strlen(text)) < 0 ? -errno : 0;
	close(fd);
	return err;
}

static void restore_knob(void *arg)
{
	static char complaint[] = "unstall: cannot restore ";
	struct saved_knob *knob = arg;
	struct iovec message[] = {
		{ complaint, sizeof(complaint) - 1 },
		{ knob->path, strlen(knob->path) },
		{ "\n", 1 },
	};

	if (!knob_write(knob->path, knob->value) || !knob->changed)
		return;
	restore_failed = true;
	(void)!writev(STDERR_FILENO, message, ARRAY_SIZE(message));
}

static void keep_selected_word(char *text)
{
	const char *word = strchr(text, '[');
	size_t len;

	if (!word)
		return;
	len = strcspn(++word, "]");
	memmove(text, word, len);
	text[len] = '\0';
}

/* Remember a setting's first value, however often it is changed. */
static int save_knob(const char *path, struct saved_knob **saved)
{
	size_t path_size = strlen(path) + 1;
	struct saved_knob *knob;
	int err;

	for (*saved = saved_knobs; *saved; *saved = (*saved)->next) {
		if (!strcmp((*saved)->path, path))
			return 0;
	}

	knob = calloc(1, sizeof(*knob) + path_size);
	if (!knob)
		return -ENOMEM;
	memcpy(knob->path, path, path_size);
	err = knob_read(path, knob->value, sizeof(knob->value));
	keep_selected_word(knob->value);
	if (!err)
		err = undo_add(restore_knob, knob);
	if (err) {
		free(knob);
		return err;
	}
	knob->next = saved_knobs;
	saved_knobs = knob;
	*saved = knob;
	return 0;
}

int knob_set(const char *path, const char *fmt, ...)
{
	struct saved_knob *knob;
	char text[VALUE_SIZE];
	va_list args;
	int err;

	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);

	pthread_mutex_lock(&saved_lock);
	err = save_knob(path, &knob);
	if (!err)
		err = knob_write(path, text);
	if (!err)
		knob->changed = true;
	pthread_mutex_unlock(&saved_lock);

	if (err)
		fail_errno(-err, "cannot set %s to '%s'", path, text);
	if (err == -EACCES || err == -EPERM)
		hint("changing kernel settings needs root");
	return err;
}

bool knobs_restored(void)
{
	return !restore_failed;
}
