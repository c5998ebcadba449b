// SPDX-License-Identifier: GPL-2.0-only
#include "runner/cgroup.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runner/knob.h"
#include "runner/undo.h"

#define ROOT "/sys/fs/cgroup"
#define REMOVE_TRIES 1000
#define REMOVE_PAUSE_MS 10

struct path {
	char text[128];
};

/* Spelled out in advance, because a signal handler may need them. */
static char folder[64], home_procs[PATH_MAX];
static struct path kill_file;
static bool exists, entered;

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
	return *home_procs ? 0 : fail(ENOTSUP, "this process has no cgroup v2");
}

void cgroup_destroy(void)
{
	if (!exists)
		return;
	if (entered && !knob_write(home_procs, "0"))
		entered = false;
	if (!entered)
		knob_write(kill_file.text, "1");

	/* The killed stay members until they have exited. */
	for (int i = 0; rmdir(folder) && errno == EBUSY && i < REMOVE_TRIES;
	     i++)
		poll(NULL, 0, REMOVE_PAUSE_MS);
	exists = false;
}

static void undo_create(void *arg)
{
	(void)arg;
	cgroup_destroy();
}

int cgroup_create(void)
{
	int err;

	if (!knob_contains(ROOT "/cgroup.subtree_control", "memory")) {
		fail(ENOTSUP, "the memory controller of cgroup v2 is not on");
		hint("echo +memory > " ROOT "/cgroup.subtree_control");
		return -ENOTSUP;
	}
	if (!*folder) {
		err = find_home() ?: undo_add(undo_create, NULL);
		if (err)
			return err;
		snprintf(folder, sizeof(folder), ROOT "/unstall-%d", getpid());
		kill_file = cgroup_path("cgroup.kill");
	}

	exists = true;
	if (!mkdir(folder, 0755))
		return 0;
	exists = false;
	err = fail_errno(errno, "cannot create %s", folder);
	if (err == -EACCES || err == -EPERM)
		hint("creating a cgroup needs root");
	return err;
}

int cgroup_enter(void)
{
	entered = true;
	return cgroup_set("cgroup.procs", 0);
}

int cgroup_set(const char *file, uint64_t value)
{
	struct path path = cgroup_path(file);
	char text[24];
	int err;

	snprintf(text, sizeof(text), "%" PRIu64, value);
	err = knob_write(path.text, text);
	return err ? fail_errno(-err, "cannot set %s to %s", path.text, text) :
		     0;
}

int cgroup_get(const char *file, uint64_t *value)
{
	struct path path = cgroup_path(file);
	int err = knob_read_u64(path.text, value);

	return err ? fail_errno(-err, "cannot read %s", path.text) : 0;
}

double cgroup_stat(const char *key)
{
	uint64_t value;

	if (knob_read_field(cgroup_path("memory.stat").text, key, &value))
		return NAN;
	return (double)value;
}

int swap_check_available(uint64_t size)
{
	uint64_t available = 0;

	knob_read_field("/proc/meminfo", "SwapFree", &available);
	if (size <= available)
		return 0;
	fail(ENOSPC,
	     "this needs %" PRIu64 " MiB of swap, and %" PRIu64 " MiB are free",
	     (uint64_t)(size / MIB), (uint64_t)(available / MIB));
	hint("add swap (in the lab, with --swap), or choose a smaller --size");
	return -ENOSPC;
}
