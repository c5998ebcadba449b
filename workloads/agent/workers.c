// SPDX-License-Identifier: GPL-2.0-only
/* Watching stress-ng's workers, which say nothing until they end. */
#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "runner/host/knob.h"
#include "workloads/agent/agent.h"

#define MAX_WORKERS 1024
#define GLIMPSE_BYTES 64
#define NR_PLACES 8
#define PASS_POLL_US 20000

/* A place in a worker's buffer, and how often it was seen to change. */
struct place {
	char bytes[GLIMPSE_BYTES];
	unsigned int changes;
};

static struct worker {
	pid_t pid;
	char *buffer;
	struct place places[NR_PLACES];
} workers[MAX_WORKERS];
static size_t nr_workers, buffer_size;

/*
 * The buffer may have merged with a small neighbouring mapping, so the address
 * can be a little too low. Those who use it keep away from both ends.
 */
static char *find_buffer(pid_t pid)
{
	char path[64], line[512], *rest, *buffer = NULL;
	uint64_t resident = 0;
	FILE *maps;

	snprintf(path, sizeof(path), "/proc/%d/status", pid);
	knob_read_field(path, "VmRSS", &resident);
	if (pid == getpid() || resident < buffer_size)
		return NULL;

	snprintf(path, sizeof(path), "/proc/%d/smaps", pid);
	maps = fopen(path, "re");
	for (uintptr_t start = 0; maps && fgets(line, sizeof(line), maps);) {
		uintptr_t address = strtoul(line, &rest, 16);

		if (*rest == '-')
			start = address;
		else if (!strncmp(line, "Rss:", 4) &&
			 strtoull(line + 4, NULL, 10) * KIB >= buffer_size)
			buffer = (char *)start;
	}
	if (maps)
		fclose(maps);
	return buffer;
}

static void find_workers(void)
{
	glob_t found;

	nr_workers = 0;
	if (glob("/proc/[0-9]*", GLOB_NOSORT, NULL, &found))
		return;
	for (char **path = found.gl_pathv; *path; path++) {
		pid_t pid = strtol(*path + strlen("/proc/"), NULL, 10);
		char *buffer = find_buffer(pid);

		if (buffer && nr_workers < MAX_WORKERS)
			workers[nr_workers++] =
				(struct worker){ .pid = pid, .buffer = buffer };
	}
	globfree(&found);
}

/* NUMBER BYTES: until so many have populated a buffer of that size each. */
int workers_await(char **args)
{
	size_t wanted = strtoul(args[0], NULL, 10);
	int err;

	buffer_size = strtoull(args[1], NULL, 10);
	do {
		usleep(5 * POLL_US);
		find_workers();
		err = program_check_running();
	} while (!err && nr_workers < wanted);
	return err;
}

static int access_buffer(const struct worker *worker, size_t offset,
			 char *bytes, bool write)
{
	struct iovec ours = { bytes, GLIMPSE_BYTES };
	struct iovec theirs = { worker->buffer + offset, GLIMPSE_BYTES };
	ssize_t done;

	if (write)
		done = process_vm_writev(worker->pid, &ours, 1, &theirs, 1, 0);
	else
		done = process_vm_readv(worker->pid, &ours, 1, &theirs, 1, 0);
	if (done == GLIMPSE_BYTES)
		return 0;
	return fail_errno(errno, "cannot reach a worker of stress-ng");
}

static int await_rewrite(const struct worker *worker)
{
	char before[GLIMPSE_BYTES], now[GLIMPSE_BYTES];
	int err = access_buffer(worker, buffer_size / 4, before, false);

	while (!err) {
		usleep(POLL_US);
		err = access_buffer(worker, buffer_size / 4, now, false);
		if (memcmp(before, now, sizeof(now)))
			break;
	}
	return err;
}

/*
 * A worker fills its buffer, checks it, and starts again. Between two rewrites
 * of one place it has therefore checked all that it wrote before this call.
 */
int workers_await_check(char **args)
{
	int err;

	(void)args;
	for (size_t i = 0; i < 2 * nr_workers; i++) {
		err = await_rewrite(&workers[i % nr_workers]);
		if (err)
			return err;
	}
	return 0;
}

static int look_at_places(struct worker *worker)
{
	size_t gap = buffer_size / NR_PLACES;

	for (size_t i = 0; i < NR_PLACES; i++) {
		struct place *place = &worker->places[i];
		char now[GLIMPSE_BYTES];
		int err = access_buffer(worker, i * gap + gap / 2, now, false);

		if (err)
			return err;
		if (memcmp(place->bytes, now, sizeof(now)))
			place->changes++;
		memcpy(place->bytes, now, sizeof(now));
	}
	return 0;
}

/*
 * A worker writes its buffer in order, so it has been all the way round once it
 * has rewritten one place twice. With several places, that is noticed soon
 * wherever it began. Looking at every page would take the worker's faults.
 */
static bool has_made_pass(const struct worker *worker)
{
	bool twice = false;

	for (size_t i = 0; i < NR_PLACES; i++) {
		if (!worker->places[i].changes)
			return false;
		if (worker->places[i].changes > 1)
			twice = true;
	}
	return twice;
}

/* Until each worker has written the whole of its buffer since this call. */
int workers_await_pass(char **args)
{
	size_t nr_done = 0;
	int err;

	(void)args;
	for (size_t i = 0; i < nr_workers; i++) {
		err = look_at_places(&workers[i]);
		if (err)
			return err;
		for (size_t place = 0; place < NR_PLACES; place++)
			workers[i].places[place].changes = 0;
	}
	while (nr_done < nr_workers) {
		usleep(PASS_POLL_US);
		nr_done = 0;
		for (size_t i = 0; i < nr_workers; i++) {
			err = look_at_places(&workers[i]);
			if (err)
				return err;
			nr_done += has_made_pass(&workers[i]);
		}
	}
	return 0;
}

/* The worker checks one of these two places before it writes there again. */
int workers_damage(char **args)
{
	char bytes[GLIMPSE_BYTES] = "damage";
	int err;

	(void)args;
	if (!nr_workers)
		return fail(ESRCH, "stress-ng has no worker");
	err = await_rewrite(workers);
	if (err)
		return err;
	err = access_buffer(workers, buffer_size / 8, bytes, true);
	if (err)
		return err;
	return access_buffer(workers, buffer_size / 8 * 7, bytes, true);
}
