// SPDX-License-Identifier: GPL-2.0-only
#include "runner/host/cgroup.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runner/harness/revert.h"
#include "runner/harness/undo.h"
#include "runner/host/knob.h"

#define ROOT "/sys/fs/cgroup"
#define KILL_FILE "/cgroup.kill"
#define REMOVE_TRIES 1000
#define REMOVE_PAUSE_MS 10

struct path {
	char text[128];
};

static char folder[64], home_procs[PATH_MAX];
static bool entered;

static struct path cgroup_path(const char *file)
{
	struct path path;

	snprintf(path.text, sizeof(path.text), "%s/%s", folder, file);
	return path;
}

const char *cgroup_name(void)
{
	return folder + strlen(ROOT);
}

static int find_home(void)
{
	FILE *file = fopen("/proc/self/cgroup", "re");
	char *line = NULL;
	size_t size = 0;

	*home_procs = '\0';
	while (file && getline(&line, &size, file) > 0) {
		if (!strncmp(line, "0::", 3))
			snprintf(home_procs, sizeof(home_procs),
				 ROOT "%.*s/cgroup.procs",
				 (int)strcspn(line + 3, "\n"), line + 3);
	}
	free(line);
	if (file)
		fclose(file);
	if (!*home_procs)
		return fail(ENOTSUP, "this process has no cgroup v2");
	return 0;
}

/* Not knob_write(), which refuses any cgroup but this run's own. */
static bool write_char(const char *path, char c)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	bool written = fd >= 0 && write(fd, &c, 1) == 1;

	if (fd >= 0)
		close(fd);
	return written;
}

int cgroup_revert(const struct journal_entry *entry)
{
	char kill_file[sizeof(entry->path) + sizeof(KILL_FILE)];

	snprintf(kill_file, sizeof(kill_file), "%s" KILL_FILE, entry->path);
	if (entered && write_char(home_procs, '0'))
		entered = false;
	if (!entered)
		write_char(kill_file, '1');

	/* Killed processes keep the cgroup busy until they have exited. */
	for (int tries = REMOVE_TRIES; rmdir(entry->path); tries--) {
		if (errno == ENOENT)
			return 0;
		if (errno != EBUSY || !tries)
			return fail_errno(errno, "cannot remove %s",
					  entry->path);
		poll(NULL, 0, REMOVE_PAUSE_MS);
	}
	return REVERTED;
}

void cgroup_destroy(void)
{
	undo_one(folder);
}

int cgroup_create_named(const char *name)
{
	int err;

	if (!knob_contains(ROOT "/cgroup.subtree_control", "memory")) {
		fail(ENOTSUP, "the memory controller of cgroup v2 is not on");
		hint("echo +memory > " ROOT "/cgroup.subtree_control");
		return -ENOTSUP;
	}
	if (geteuid()) {
		fail(EACCES, "cannot create a cgroup in " ROOT);
		hint("creating a cgroup needs root");
		return -EACCES;
	}
	snprintf(folder, sizeof(folder), ROOT "/%s", name);
	err = find_home();
	if (err)
		return err;
	return undo_mkdir(JOURNAL_CGROUP, folder, 0755);
}

int cgroup_create(void)
{
	char name[32];

	snprintf(name, sizeof(name), "unstall-%d", getpid());
	return cgroup_create_named(name);
}

int cgroup_enter(void)
{
	entered = true;
	return cgroup_set("cgroup.procs", 0);
}

int cgroup_create_and_enter(void)
{
	int err = cgroup_create();

	if (err)
		return err;
	return cgroup_enter();
}

int cgroup_set(const char *file, uint64_t value)
{
	struct path path = cgroup_path(file);
	char text[24];
	int err;

	snprintf(text, sizeof(text), "%" PRIu64, value);
	err = knob_write(path.text, text);
	if (err)
		return fail_errno(-err, "cannot set %s to %s", path.text, text);
	return 0;
}

int cgroup_get(const char *file, uint64_t *value)
{
	struct path path = cgroup_path(file);
	int err = knob_read_u64(path.text, value);

	if (err)
		return fail_errno(-err, "cannot read %s", path.text);
	return 0;
}

int cgroup_reclaim(uint64_t bytes)
{
	struct path path = cgroup_path("memory.reclaim");
	char text[24];
	int err;

	snprintf(text, sizeof(text), "%" PRIu64, bytes);
	err = knob_write(path.text, text);
	if (err && err != -EAGAIN)
		return fail_errno(-err, "cannot write to %s", path.text);
	return 0;
}

double cgroup_stat(const char *key)
{
	uint64_t value;

	if (knob_read_field(cgroup_path("memory.stat").text, key, &value))
		return NAN;
	return (double)value;
}

void cgroup_refresh_stats(void)
{
	cgroup_stat("active_anon");
}
